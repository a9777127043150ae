import { Tokenizer } from "@huggingface/tokenizers";
import { compileDefinition } from "../../compiler/compile.ts";
import { loadTemplate } from "../../compiler/node.ts";
import { labelOf, type ModelFiles, readConfig } from "../../compiler/sources/files.ts";
import { readModelTemplates } from "../../compiler/sources/model-templates.ts";
import { readSpecialTokens } from "../../compiler/sources/special-tokens.ts";
import type { Request } from "../../runtime/chat/request.ts";
import type { Template } from "../../runtime/chat/template.ts";
import { dictPairs, makeDict } from "../../runtime/values/dict.ts";
import { isDict } from "../../runtime/values/kinds.ts";
import { promptTooLong } from "../context-window.ts";

/** All that generation needs of a tokenizer and its template. */
export interface PromptTokenizer {
  /** A text that can't fit in `contextLength` however it splits is refused unread: tokenizing it would take long. */
  promptIds(request: Request, contextLength?: number): number[];
  /** Leaves special tokens out. */
  decode(ids: number[]): string;
  /** The id of the tokenizer's own `eos_token`, if it has one. */
  endTokens: number[];
}

const TOKENIZER_FILE = "tokenizer.json";

async function readTokenizer(files: ModelFiles): Promise<Tokenizer> {
  const definition = await readConfig(files, TOKENIZER_FILE);
  if (!definition) {
    throw new Error(`${files.label} has no ${TOKENIZER_FILE}. A fast tokenizer's save_pretrained writes one.`);
  }
  try {
    return new Tokenizer(definition, {});
  } catch (cause) {
    throw new Error(`Can't read ${labelOf(files, TOKENIZER_FILE)}: ${(cause as Error).message}`, { cause });
  }
}

async function chooseTemplate(files: ModelFiles, template: Template | string | undefined): Promise<Template> {
  if (template === undefined) return compileDefinition(await readModelTemplates(files));
  return typeof template === "string" ? loadTemplate(template) : template;
}

export async function openTokenizer(files: ModelFiles, replacement?: Template | string): Promise<PromptTokenizer> {
  const template = await chooseTemplate(files, replacement);
  const tokenizer = await readTokenizer(files);
  const specialTokens = await readSpecialTokens(files, (await readConfig(files, "tokenizer_config.json")) ?? {});
  const endToken = tokenizer.token_to_id(specialTokens.eos_token);
  const longestToken = [...tokenizer.get_vocab(true).keys()].reduce((most, token) => Math.max(most, token.length), 1);

  // As in transformers, a template from elsewhere sees this model's special tokens.
  const withSpecialTokens = (request: Request): Request =>
    isDict(request) ? (makeDict([...Object.entries(specialTokens), ...dictPairs(request)]) as Request) : request;

  return {
    promptIds(request, contextLength = Number.POSITIVE_INFINITY) {
      const text = template.apply(withSpecialTokens(request));
      const fewest = Math.ceil(text.length / longestToken);
      if (fewest > contextLength) throw promptTooLong(`at least ${fewest}`, contextLength);
      // The template has written the special tokens that the prompt needs.
      return tokenizer.encode(text, { add_special_tokens: false }).ids;
    },
    decode(ids) {
      // A model's output is often padded beyond its vocabulary.
      const known = ids.filter((id) => tokenizer.id_to_token(id) !== undefined);
      const options = { skip_special_tokens: true, clean_up_tokenization_spaces: false };
      return known.length ? tokenizer.decode(known, options) : "";
    },
    endTokens: endToken === undefined ? [] : [endToken],
  };
}
