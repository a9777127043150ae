// `chatc check --fix` on the disk.
import type { Definition, NamedSource } from "../../runtime/chat/template.ts";
import { pathToRewrite, rewrite } from "../rewrite-file.ts";
import { type FixResult, fix } from "./fix.ts";

/** Rewrites each template's file, and gives the definition as it then is. `onFile` hears of each when it is done. */
export async function fixFiles(
  definition: Definition,
  onFile: (file: string, fixed: FixResult) => void,
): Promise<Definition> {
  const paths = await Promise.all(definition.sources.map((named) => pathToRewrite(named, "--fix")));
  const sources: NamedSource[] = [];
  for (const [index, named] of definition.sources.entries()) {
    const fixed = fix(definition, index);
    if (fixed.rewrites) await rewrite(paths[index], named, fixed.source, "--fix");
    onFile(named.file, fixed);
    sources.push({ ...named, source: fixed.source });
  }
  return { ...definition, sources };
}
