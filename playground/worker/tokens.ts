// The tokens that `encode` gives for a request, laid out for a reader.
import { reasonIn } from "../../authoring/check/finding.ts";
import type { Range } from "../../chat/trace/tracer.ts";
import type { PromptTokenizer } from "../../inference/tokenizer/chat-tokenizer.ts";
import { guardOf } from "../../inference/tokenizer/guard.ts";
import { maskOf } from "../../inference/tokenizer/mask.ts";
import { attempt } from "../../runtime/attempt.ts";
import type { Request } from "../../runtime/chat/request.ts";
import { TemplateError } from "../../runtime/errors.ts";

/** One token, or several where a character's bytes are split among them. */
export interface TokenGroup {
  text: string;
  ids: number[];
  isTrained: boolean;
  /** "typed" is a part of a control token that its author may not write, and so is ordinary text. */
  kind?: "control" | "typed";
}

export interface Tokens {
  count: number;
  /** How many the assistant generates, or why that can't be told. */
  trained: number | string;
  /** The control tokens that are kept as ordinary text. */
  typed: string[];
  /** Whether the template takes a typed marker for structure under `apply`, which `encode` keeps it from. */
  differsFromPrompt: boolean;
  shown: TokenGroup[];
}

/** More would make the page slow. */
const MOST_SHOWN = 4000;

const continuesCharacter = (bytes: Uint8Array): boolean => (bytes[0] & 0xc0) === 0x80;

/** The text that `encode` tokenizes, with the control tokens in it that it escapes. */
function escapesIn(
  tokenizer: PromptTokenizer,
  request: Request,
  now: Date,
): { text: string; typed: string[]; isTyped: number[] } {
  const traced = tokenizer.traceFor(request, "escape", { now });
  const findForger = tokenizer.guard.forgerFinder(request, traced);
  const [ranges, typed]: [Range[], Set<string>] = [[], new Set()];
  const guard = guardOf("escape", (start, end, token) => {
    const forger = findForger(start, end, token);
    if (forger) ranges.push([start, end]);
    if (forger) typed.add(token);
    return forger;
  });
  const layout = tokenizer.encoder.layOut(traced.text, guard);
  ranges.sort((a, b) => a[0] - b[0]);
  return { text: traced.text, typed: [...typed], isTyped: maskOf(layout, ranges) };
}

export function tokensOf(tokenizer: PromptTokenizer, request: Request, prompt: string, now: Date): Tokens {
  const masked = attempt(() => tokenizer.encode(request, { mask: true, now }));
  const { ids, mask } = masked instanceof TemplateError ? tokenizer.encode(request, { now }) : masked;
  const { text, typed, isTyped } = escapesIn(tokenizer, request, now);
  // An image's placeholder grows to many tokens, which moves those after it.
  const isAligned = isTyped.length === ids.length;
  const { vocabulary } = tokenizer;
  const controls = new Set(vocabulary.added.filter(({ control }) => control).map(({ id }) => id));
  const groups: number[][] = [];
  for (const [index, id] of ids.entries()) {
    if (index && continuesCharacter(vocabulary.bytesOf(id))) groups[groups.length - 1].push(index);
    else if (index < MOST_SHOWN) groups.push([index]);
    else break;
  }
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  const shown = groups.map((places): TokenGroup => {
    const own = places.map((place) => ids[place]);
    const isEscaped = isAligned && places.some((place) => isTyped[place]);
    return {
      text: decoder.decode(Uint8Array.from(own.flatMap((id) => [...vocabulary.bytesOf(id)]))),
      ids: own,
      isTrained: places.some((place) => mask?.[place]),
      kind: isEscaped ? "typed" : controls.has(own[0]) ? "control" : undefined,
    };
  });
  const trained = mask ? mask.filter(Boolean).length : reasonIn(masked as TemplateError);
  return { count: ids.length, trained, typed, differsFromPrompt: text !== prompt, shown };
}
