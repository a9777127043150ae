// Drops a chat's oldest turns until its prompt is short enough.
import { attempt } from "../../runtime/attempt.ts";
import { badRequest, type Request } from "../../runtime/chat/request.ts";
import { TemplateError } from "../../runtime/errors.ts";
import { dictGet } from "../../runtime/values/dict.ts";
import { fieldsOf } from "../../runtime/values/fields.ts";
import { isDict } from "../../runtime/values/kinds.ts";
import { ModelError } from "../../workers/model-error.ts";
import type { EncodeOptions } from "./encode-options.ts";

export interface FitOptions extends Pick<EncodeOptions, "adapt" | "controlTokens" | "cacheSalt" | "now"> {
  /** The most tokens of the prompt. Leave room for the reply. */
  maxTokens: number;
}

export interface Fitted {
  request: Request;
  /** How many messages were left out. */
  dropped: number;
  /** The length of the prompt. */
  tokens: number;
}

const USUAL_CHARACTERS_PER_TOKEN = 4;
/** What a turn's header and end take, in characters' worth of tokens. */
const MESSAGE_OVERHEAD = 16;
/** After so many guesses by length, the search halves its range. */
const GUESSES = 4;

const field = (value: unknown, key: string): unknown => (isDict(value) ? dictGet(value, key) : undefined);
const listIn = (value: unknown, key: string): unknown[] => [field(value, key) ?? []].flat();

const isResult = (message: unknown): boolean =>
  ["tool", "function", "ipython"].includes(field(message, "role") as string) ||
  listIn(message, "content").some((part) => field(part, "type") === "tool_result");

function sizeOf(message: unknown): number {
  const calls = listIn(message, "tool_calls").map((call) => field(field(call, "function"), "arguments"));
  const texts = [...listIn(message, "content"), ...calls].map((part) => field(part, "text") ?? part);
  return texts.reduce<number>((sum, text) => sum + (typeof text === "string" ? text.length : 0), MESSAGE_OVERHEAD);
}

/** The places after `first` where a user's turn starts, but for those between a call and its result. */
function turnStarts(messages: unknown[], first: number): number[] {
  const starts: number[] = [];
  const callPlaces = new Map<unknown, number>();
  let lastCall = -1;
  for (const [place, message] of messages.entries()) {
    for (const call of listIn(message, "tool_calls")) {
      callPlaces.set(field(call, "id") ?? null, place);
      lastCall = place;
    }
    if (isResult(message)) {
      const asked = callPlaces.get(field(message, "tool_call_id")) ?? lastCall;
      while (asked >= 0 && (starts.at(-1) ?? -1) > asked) starts.pop();
    } else if (place > first && field(message, "role") === "user") starts.push(place);
  }
  return starts;
}

/** `count` gives a request's tokens. It is called a few times, on requests of about the size of the result. */
export function fit(request: Request, maxTokens: number, count: (request: Request) => number): Fitted {
  const messages = field(request, "messages");
  if (!Array.isArray(messages)) return badRequest("fit takes a request with a list of messages");
  let opening = 0;
  while (["system", "developer"].includes(field(messages[opening], "role") as string)) opening++;
  const cuts = [opening, ...turnStarts(messages, opening)];
  const sizesFrom = [0];
  for (const message of messages.toReversed()) sizesFrom.push((sizesFrom.at(-1) as number) + sizeOf(message));
  const sizeAt = (index: number): number => sizesFrom[messages.length - cuts[index]];

  function cutAt(index: number): Fitted {
    const dropped = cuts[index] - opening;
    const kept = (messages as unknown[]).toSpliced(opening, dropped);
    const shorter = dropped ? ({ ...fieldsOf(request), messages: kept } as Request) : request;
    return { request: shorter, dropped, tokens: count(shorter) };
  }

  let best: Fitted | undefined;
  let shortest: Fitted | TemplateError | undefined;
  let wantedSize = maxTokens * USUAL_CHARACTERS_PER_TOKEN;
  // The cuts before `low` leave too much, and `high` is the best one's place.
  for (let low = 0, high = cuts.length, tries = 0; low < high; tries++) {
    let index = tries < GUESSES ? low : (low + high) >> 1;
    while (tries < GUESSES && index + 1 < high && sizeAt(index) > wantedSize) index++;
    const outcome = attempt(() => cutAt(index));
    if (outcome instanceof TemplateError) {
      // If the whole chat is refused too, the fault isn't the cut's, and is not looked for in every other.
      if (!shortest && !best && outcome.kind !== "limit") count(request);
      shortest ??= outcome;
      cuts.splice(index, 1);
      high--;
      continue;
    }
    wantedSize = (sizeAt(index) * maxTokens) / outcome.tokens;
    if (outcome.tokens <= maxTokens) [best, high] = [outcome, index];
    else [shortest, low] = [outcome, index + 1];
  }
  if (best) return best;
  if (shortest instanceof TemplateError) throw shortest;
  const kept = "With only the system message, the tools and the last user turn";
  throw new ModelError(
    "context-length",
    `${kept}, the prompt has ${shortest?.tokens} tokens, and at most ${maxTokens} fit. Shorten one of them.`,
  );
}
