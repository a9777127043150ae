// How a template ends a turn of the assistant's.

import { beforeResult, renderTurn, sampleCall } from "./calls.ts";
import { ask } from "./content.ts";
import { leadingMarker, markersIn, sharedStart } from "./markers.ts";
import { answer } from "./messages.ts";
import type { Prober } from "./prober.ts";
import { renderChat } from "./tools.ts";
import { ANSWER, FOLLOW_UP, QUESTION, VALUES } from "./words.ts";

export interface TurnEnding {
  /** The end-of-turn token, if it has one. */
  marker?: string;
  /** Whether it prints nothing after the last turn, so that the next turn's first token is what ends one. */
  open: boolean;
}

export function turnEnding(prober: Prober): TurnEnding {
  const chat = [ask(prober), answer(prober), ask(prober, FOLLOW_UP)];
  const after = (word: string, messages: number): string | undefined => {
    const parts = renderChat(prober, chat.slice(0, messages))?.split(new RegExp(word, "i"));
    return parts?.slice(1).at(-1);
  };
  const [question, final, inner] = [after(QUESTION, 1), after(ANSWER, 2), after(ANSWER, 3)];
  if (final === undefined) return { open: false };
  const shared = final.slice(0, sharedStart(final, inner ?? final));
  const markers = markersIn(shared);
  // Some templates end every rendering with the next header, whether or not they are asked to.
  const afterQuestion = markersIn(question ?? "");
  const prompts = shared.trim() !== final.trim() && afterQuestion.at(-1) === markersIn(final).at(-1);
  const endToken = prober.variables.eos_token ?? prober.specialTokens.eos_token;
  const preferred = [endToken, ...(prompts ? [afterQuestion[0], markers[0]] : []), markers.at(-1)];
  const [marker] = preferred.flatMap((wanted) => markers.filter((one) => one === wanted));
  return { marker: marker ?? inner?.slice(0, leadingMarker(inner)).trim(), open: !final.trim() };
}

/** The token that ends a call, for a template that prints it only once the result follows. */
export function callEnding(prober: Prober): string | undefined {
  const printed = renderTurn(prober, [sampleCall(prober)])
    ?.split(VALUES[0])
    .slice(1)
    .at(-1);
  const whole = beforeResult(prober);
  if (printed === undefined || !whole.startsWith(printed) || !prober.learn(turnEnding).open) return undefined;
  const rest = whole.slice(printed.length);
  return rest.slice(0, leadingMarker(rest)) || undefined;
}
