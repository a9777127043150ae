// Which of the assistant's turns a model is to learn.
import { badRequest, type Request } from "../../runtime/chat/request.ts";
import { viewOf } from "../../runtime/values/fields.ts";
import { weightOf } from "../model/read.ts";
import { usualRole } from "../model/roles.ts";
import type { Trace } from "./trace.ts";
import type { Range } from "./tracer.ts";

const isAssistant = (message: unknown): boolean => usualRole(`${viewOf(message).role}`) === "assistant";
const isWeightless = (message: unknown): boolean => !weightOf(viewOf(message)) && isAssistant(message);

interface Turn {
  blocks: Range[];
  /** The assistant's messages whose data it prints. */
  owners: number[];
  /** The last message that is printed before its end. */
  latest: number;
}

/** Tags may mark a turn in several blocks, so blocks that meet are one turn unless they print different messages. */
function turnsOf({ messages }: Request, traced: Trace): Turn[] {
  // A role prints in a header, which may be the next turn's.
  const spans = traced.spans.filter(({ path }) => path[0] === "messages" && path[2] !== "role");
  const turns: Turn[] = [];
  let next = 0;
  let latest = -1;
  for (const [start, end] of traced.assistant) {
    const owners: number[] = [];
    for (; next < spans.length && spans[next].start < end; next++) {
      const index = spans[next].path[1] as number;
      if (spans[next].end > start && isAssistant(messages[index])) owners.push(index);
      latest = Math.max(latest, index);
    }
    const last = turns.at(-1);
    if (last?.blocks.at(-1)?.[1] === start && (!owners.length || !last.owners.length)) {
      last.blocks.push([start, end]);
      if (owners.length) last.owners = owners;
      last.latest = latest;
    } else turns.push({ blocks: [[start, end]], owners, latest });
  }
  return turns;
}

/** `traced.assistant`, less the turns of weight 0 and those before `messages[first]`. */
export function trainedRanges(request: Request, traced: Trace, first = 0): Range[] {
  const { messages } = request;
  if (!first && !messages?.some(isWeightless)) return traced.assistant;
  const isTrained = (index: number): boolean => index >= first && !isWeightless(messages[index]);
  let place = -1;
  return turnsOf(request, traced).flatMap(({ blocks, owners, latest }) => {
    place = Math.max(place, latest);
    // An empty turn prints no data, so it is known by its place.
    while (!owners.length && place + 1 < messages.length) if (isAssistant(messages[++place])) owners.push(place);
    if (!owners.some(isTrained)) return [];
    const untrained = owners.find((index) => !isTrained(index));
    if (untrained === undefined) return blocks;
    return badRequest(
      `The template prints messages[${untrained}], which is not to be trained, in one turn with another`,
    );
  });
}
