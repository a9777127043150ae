import { Template as HuggingFaceTemplate } from "@huggingface/jinja";
import { Environment } from "minijinja-js";
import type { Request } from "../chat/index.ts";
import { SPECIAL_TOKENS } from "../conformance/corpus.ts";
import { strftime } from "../runtime/format/strftime.ts";
import { pythonJson } from "./formats/python-json.ts";

export type Render = (request: Request) => string;

const variablesOf = (request: Request): Record<string, unknown> => ({ ...SPECIAL_TOKENS, ...request });

export function huggingFace(source: string): Render {
  const template = new HuggingFaceTemplate(source);
  return (request) => template.render(variablesOf(request));
}

/** Set up as transformers sets up Jinja. Its own `tojson` writes other bytes, so it gets one that writes Python's. */
export function miniJinja(source: string): Render {
  const environment = new Environment();
  environment.trimBlocks = true;
  environment.lstripBlocks = true;
  environment.enablePyCompat();
  environment.addFilter("tojson", (value: unknown, options?: Map<string, number>) => {
    const plain = withoutMaps(value);
    return options?.has("indent") ? JSON.stringify(plain, null, options.get("indent")) : pythonJson(plain);
  });
  environment.addGlobal("strftime_now", (format: string) => strftime(format, new Date()));
  environment.addTemplate("chat", source);
  return (request) => environment.renderTemplate("chat", variablesOf(request));
}

function withoutMaps(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutMaps);
  if (!(value instanceof Map)) return value ?? null;
  return Object.fromEntries(Array.from(value, ([key, item]) => [key, withoutMaps(item)]));
}
