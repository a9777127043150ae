// Which of a GGUF file's tokens are matched whole in a text, and which end a reply.
import type { GgufModel } from "../../../sources/files.ts";
import { ModelError } from "../../../workers/model-error.ts";
import type { AddedToken } from "../added-tokens.ts";

const UNKNOWN = 2;
const CONTROL = 3;
const USER_DEFINED = 4;

/** A file has room for fewer end tokens than models have, so llama.cpp also knows them by their spelling. */
const END_SPELLINGS = (
  "<|eot_id|> <|eom_id|> <|im_end|> <|end|> <|return|> <|call|> <|calls|> <|flush|> <end_of_turn> <|endoftext|> " +
  "<|end_of_text|> </s> <EOT> _<EOT> [EOT] [EOS] <end_of_utterance> <eos> <turn|> <|tool_response> <｜end▁of▁sentence｜>"
).split(" ");

export function tokenList<Item>({ metadata, label }: GgufModel, key: string, type: string, fallback?: Item[]): Item[] {
  const list = metadata[`tokenizer.ggml.${key}`] ?? fallback;
  if (Array.isArray(list) && (!list.length || typeof list[0] === type)) return list;
  throw new ModelError("corrupt", `${label}: tokenizer.ggml.${key} must be a list of ${type}s`);
}

/** The id of a token such as "bos". llama.cpp gives SentencePiece's usual ids to a file that states none. */
export function tokenIdOf({ metadata }: GgufModel, role: string): number | undefined {
  const usual = metadata["tokenizer.ggml.model"] === "llama" ? ["unknown", "bos", "eos"].indexOf(role) : -1;
  const id = Number(metadata[`tokenizer.ggml.${role}_token_id`] ?? usual);
  const tokens = metadata["tokenizer.ggml.tokens"];
  return Array.isArray(tokens) && id in tokens ? id : undefined;
}

function spelledEnds(tokens: string[]): number[] {
  const found = new Map(END_SPELLINGS.map((spelling) => [spelling, tokens.indexOf(spelling)]));
  const has = (spelling: string): boolean => found.get(spelling) !== -1;
  // Beside these, the one ends only a part of a reply, and the other is HTML.
  if ((has("<|call|>") || has("<|calls|>")) && (has("<|return|>") || has("<|flush|>"))) found.delete("<|end|>");
  if (has("<|tool_response>")) found.delete("</s>");
  return [...found.values()].filter((id) => id !== -1);
}

export function endTokensOf(gguf: GgufModel): number[] {
  const stated = ["eos", "eot", "eom"].flatMap((role) => tokenIdOf(gguf, role) ?? []);
  return [...new Set([...stated, ...spelledEnds(tokenList(gguf, "tokens", "string", []))])];
}

function wholeToken({ metadata }: GgufModel, id: number, content: string, special: boolean): AddedToken {
  // The format has no key for tokens that swallow the spaces after them. For llama.cpp, this is the key.
  const strips = /phi-?3/i.test(String(metadata["general.name"]));
  const rstrip = strips && !["<unk>", "<s>", "<|endoftext|>"].includes(content) && "ascii";
  return { id, content, special, control: special, rstrip, lstrip: false, normalized: false, single_word: false };
}

export function addedTokensOf(gguf: GgufModel, tokens: string[]): AddedToken[] {
  const types = tokenList<number>(gguf, "token_type", "number", []);
  const ends = new Set(spelledEnds(tokens));
  const added: AddedToken[] = [];
  for (const [id, content] of tokens.entries()) {
    const special = types[id] === CONTROL || types[id] === UNKNOWN || ends.has(id);
    if (content && (special || types[id] === USER_DEFINED)) added.push(wholeToken(gguf, id, content, special));
  }
  return added;
}

/** A letter between two signs, as in `<|user|>`, `[INST]` or `]~b]`. */
const MARKER_LOOK = /^[^\p{L}\p{N}\s▁].*\p{L}.*[^\p{L}\p{N}\s▁]$/u;

/** The tokens that look like markers, although the file types them as ordinary ones. Some converters type all so. */
export function ordinaryMarkersOf(gguf: GgufModel, added: readonly AddedToken[]): AddedToken[] {
  const addedIds = new Set(added.map(({ id }) => id));
  const markers: AddedToken[] = [];
  for (const [id, content] of tokenList<string>(gguf, "tokens", "string").entries()) {
    if (MARKER_LOOK.test(content) && !addedIds.has(id)) markers.push(wholeToken(gguf, id, content, false));
  }
  return markers;
}
