// Probes are short, and a template may drop in a long chat what it prints in a short one. So the chat itself is checked.

import type { Request } from "../../runtime/chat/request.ts";
import { markersIn } from "../markers.ts";
import type { Prober } from "../probe/prober.ts";
import { knownShapes, shapeOf, showsVerbatim } from "./shortcut.ts";
import { type Printing, printingsIn } from "./tags.ts";

export interface Verdict {
  /** All that is not printed once, whole and in its right form, but for `droppedReasoning`. */
  flaws: Printing[];
  /** The places of the messages whose reasoning is left out, as templates do by design. */
  droppedReasoning: number[];
}

/** The shapes of longer chats seldom come again. */
const LONGEST_SHAPE = 4096;

/** Whether what an assistant's text lost is reasoning, which is cut off at a marker that the template names. */
function losesOnlyReasoning(prober: Prober, { text, keepsEnd }: Printing): boolean {
  const marker = markersIn(text).findLast((one) => prober.source.includes(one));
  return !!marker && (keepsEnd || text.trimEnd().endsWith(marker) || text.trimStart().lastIndexOf(marker) === 0);
}

function judge(prober: Prober, request: Request, prompt: string): Verdict {
  const flaws: Printing[] = [];
  const dropped = new Set<number>();
  for (const printing of printingsIn(prober, request, prompt)) {
    const { index, kind, text, fault } = printing;
    const isLost = fault === "drops" || fault === "cuts";
    // A switch such as "/no_think" is meant to vanish.
    if (!fault || (isLost && kind === "text" && /^\s*[/<[]/.test(text) && prober.source.includes(text.trim())))
      continue;
    const isAnswer = kind === "text" && request.messages[index].role === "assistant";
    if (isLost && (kind === "reasoning" || (isAnswer && losesOnlyReasoning(prober, printing)))) dropped.add(index);
    else flaws.push(printing);
  }
  return { flaws, droppedReasoning: [...dropped] };
}

/**
 * What `prompt`, the rendering of an adapted request, does with its parts. Judging takes a second rendering, so a clean
 * verdict is kept for chats of the same shape. It holds for those whose texts all stand in their prompt as they are.
 */
export function verify(prober: Prober, request: Request, prompt: string): Verdict {
  const shapes = prober.learn(knownShapes);
  const shape = shapeOf(prober, request);
  const known = shapes.get(shape);
  if (known && showsVerbatim(prober, request, prompt, known)) return { flaws: [], droppedReasoning: [...known] };
  const verdict = judge(prober, request, prompt);
  const { flaws, droppedReasoning } = verdict;
  if (
    !known &&
    !flaws.length &&
    shape.length < LONGEST_SHAPE &&
    showsVerbatim(prober, request, prompt, droppedReasoning)
  )
    shapes.set(shape, [...droppedReasoning]);
  return verdict;
}
