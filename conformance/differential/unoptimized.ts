import type { Template } from "../../chat/index.ts";
import { translate } from "../../compiler/compile.ts";
import { buildClosures } from "../../compiler/emit/closures.ts";
import { createTemplate, type Definition } from "../../runtime/chat/template.ts";

/** Compiles with every optimization off. */
export function compileUnoptimized(definition: Definition): Template {
  const renderers = definition.sources.map((source) =>
    translate(definition, source, buildClosures, { optimized: false }),
  );
  return createTemplate(definition, renderers);
}
