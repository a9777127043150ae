// "chatc/tokenizer": synchronous, and free of Node.
import { type Definition, definitionOf, type Template } from "../../runtime/chat/template.ts";
import { type Config, isObject, parseJsonObject } from "../../sources/json.ts";
import { TOKENIZER_CONFIG, templatesIn } from "../../sources/model-templates.ts";
import { specialTokensIn } from "../../sources/special-tokens.ts";
import { decodeText } from "../../sources/text.ts";
import { TOKENIZER_FILE } from "../../sources/tokenizer-files.ts";
import { ModelError } from "../../workers/model-error.ts";
import { type BuildOptions, buildTokenizer, partsOf } from "./build.ts";
import type { ChatTokenizer } from "./chat-tokenizer.ts";
import { tokenizerFileOf } from "./read-vocabulary.ts";
import { utf8 } from "./utf8.ts";

export { ModelError } from "../../workers/model-error.ts";
export type { Batch, ChatTokenizer, Encoding } from "./chat-tokenizer.ts";
export type { BatchOptions, EncodeOptions, ExtendOptions } from "./encode-options.ts";
export type { FitOptions, Fitted } from "./fit.ts";

/** A JSON file's bytes, its text, or what `JSON.parse` makes of it. */
type JsonFile = Uint8Array | ArrayBuffer | string | object;

export interface CreateTokenizerOptions extends BuildOptions {
  /** A template, or the text of a chat_template.jinja, in place of the config's `chat_template`. */
  template?: Template | string;
}

function contentsOf(file: JsonFile, name: string): Uint8Array | Config {
  if (typeof file === "string") return utf8(file);
  if (file instanceof ArrayBuffer) return new Uint8Array(file);
  if (file instanceof Uint8Array || isObject(file)) return file;
  throw new ModelError("corrupt", `createTokenizer takes ${name} as its bytes, its text or a parsed object`);
}

function definitionFrom(template: Template | string | undefined, config: Config): Definition {
  if (typeof template === "string")
    return { sources: [{ name: "default", file: "template", source: template.replace(/^\uFEFF/, "") }] };
  if (template) return definitionOf(template);
  const sources = templatesIn(config, TOKENIZER_CONFIG);
  if (sources.length) return { sources };
  const remedy = "Give the text of the model's chat_template.jinja as the option `template`.";
  throw new ModelError("not-found", `${TOKENIZER_CONFIG} has no chat_template. ${remedy}`);
}

/** Makes a tokenizer from a model's tokenizer.json and tokenizer_config.json. */
export function createTokenizer(
  tokenizerJson: JsonFile,
  tokenizerConfig: JsonFile = {},
  options: CreateTokenizerOptions = {},
): ChatTokenizer {
  const given = contentsOf(tokenizerConfig, TOKENIZER_CONFIG);
  const config =
    given instanceof Uint8Array ? parseJsonObject(decodeText(given, TOKENIZER_CONFIG), TOKENIZER_CONFIG) : given;
  const definition = definitionFrom(options.template, config);
  const configs = { label: "the tokenizer", config, specialTokens: specialTokensIn(config) };
  const parts = partsOf(tokenizerFileOf(contentsOf(tokenizerJson, TOKENIZER_FILE), TOKENIZER_FILE), configs, options);
  return buildTokenizer(parts, definition, options);
}
