// Which of the assistant's turns a model is to learn.
import { badRequest, type Request } from "../../runtime/chat/request.ts";
import { viewOf } from "../../runtime/values/fields.ts";
import { weightOf } from "../model/read.ts";
import { usualRole } from "../model/roles.ts";
import type { Trace } from "./trace.ts";
import type { Range } from "./tracer.ts";

const isAssistant = (message: unknown): boolean => usualRole(`${viewOf(message).role}`) === "assistant";
const isWeightless = (message: unknown): boolean => !weightOf(viewOf(message)) && isAssistant(message);

/** `traced.assistant`, less the turns of weight 0 and those before `messages[first]`. */
export function trainedRanges({ messages }: Request, traced: Trace, first = 0): Range[] {
  const ranges = traced.assistant;
  if (!first && !messages?.some(isWeightless)) return ranges;
  // A role prints in a header, which may be the next turn's.
  const spans = traced.spans.filter(({ path }) => path[0] === "messages" && path[2] !== "role");
  const isTrained = (index: number): boolean => index >= first && !isWeightless(messages[index]);
  let next = 0;
  let latest = -1;
  return ranges.filter(([start, end]) => {
    const owners: number[] = [];
    for (; next < spans.length && spans[next].start < end; next++) {
      const index = spans[next].path[1] as number;
      if (spans[next].end > start && isAssistant(messages[index])) owners.push(index);
      latest = Math.max(latest, index);
    }
    // An empty turn prints no data, so it is known by its place.
    while (!owners.length && latest + 1 < messages.length) if (isAssistant(messages[++latest])) owners.push(latest);
    const untrained = owners.find((index) => !isTrained(index));
    if (untrained === undefined || !owners.some(isTrained)) return owners.some(isTrained);
    return badRequest(
      `The template prints messages[${untrained}], which is not to be trained, in one turn with another`,
    );
  });
}
