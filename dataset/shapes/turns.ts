// `--turns last` and `--turns each`: a chat, cut after each turn that is to be trained.
import { isAssistant, isWeightless } from "../../chat/trace/trained.ts";
import type { Request } from "../../runtime/chat/request.ts";
import { type Counts, count } from "../counts.ts";
import { type Exchange, exchangeOf } from "./exchange.ts";

/** Where each trained turn starts and ends. Messages that the assistant writes one after another are one turn. */
function trainedTurns({ messages }: Request): [start: number, end: number][] {
  const turns: [number, number][] = [];
  for (const [index, message] of messages.entries()) {
    if (!isAssistant(message) || isWeightless(message)) continue;
    const last = turns.at(-1);
    if (last?.[1] === index) last[1]++;
    else turns.push([index, index + 1]);
  }
  // A greeting answers no prompt.
  return turns.filter(([start]) => start > 0);
}

export function* turnsOf(chat: Request, which: "last" | "each", counts: Counts): Generator<Exchange> {
  const turns = trainedTurns(chat);
  const last = turns.at(-1);
  if (!last) throw new Error(`--turns ${which} finds no answer to train on: the chat has none, or all have weight 0`);
  count(counts, "trailingMessages", chat.messages.length - last[1]);
  for (const [start, end] of which === "last" ? [last] : turns) {
    const request = { ...chat, messages: chat.messages.slice(0, end) };
    yield { ...exchangeOf([{ column: "completion", request }], start), isTurn: true };
  }
}
