// Derives how a template sets reasoning apart from the answer.
import { markersIn } from "../markers.ts";
import { reasoningField, renderTurn, THINKING } from "../probe/calls.ts";
import { answer } from "../probe/messages.ts";
import type { Prober } from "../probe/prober.ts";
import { ask } from "../probe/shapes.ts";
import { ANSWER, FOLLOW_UP, THOUGHT } from "../probe/words.ts";
import { ONE_ARGUMENT, openerOf, samplesOf } from "./learn-calls.ts";
import { unitsOf } from "./pattern.ts";

export interface LearntReasoning {
  /** What stands before the reasoning, from the question on. */
  opener: string;
  /** What ends it. */
  closers: string[];
  /** What stands between that and the answer's text, or its calls. */
  beforeText?: string;
  beforeCalls?: string;
}

/** The first marker, or else all of it, and the rest. */
function closerIn(gap: string): [closer: string, rest: string] {
  const [first] = unitsOf(gap);
  return first?.isMarker ? [first.text, gap.slice(first.end)] : [gap.trim(), ""];
}

function printedReasoning(prober: Prober, field: string): LearntReasoning | undefined {
  const around = (render: (variables: Record<string, unknown>) => string | undefined): string[] | undefined =>
    [{}, THINKING].map((variables) => render(variables)?.split(THOUGHT)).find((parts) => parts?.length === 2);
  const withText = around(
    (variables) => renderTurn(prober, [{ ...answer(prober), [field]: THOUGHT }], variables)?.split(ANSWER)[0],
  );
  const withCalls = around((variables) =>
    openerOf(prober.learn(samplesOf)?.render([ONE_ARGUMENT], { [field]: THOUGHT }, variables) ?? ""),
  );
  const [toText, toCalls] = [withText, withCalls].map((parts) => (parts?.[1].trim() ? closerIn(parts[1]) : undefined));
  const closers = [...new Set([toText, toCalls].flatMap((found) => found?.[0] ?? []))];
  const opener = (withText ?? withCalls)?.[0] ?? "";
  return closers.length ? { opener, closers, beforeText: toText?.[1], beforeCalls: toCalls?.[1] } : undefined;
}

/** Some templates print no reasoning, but open it in the prompt or cut it from earlier turns. */
function impliedReasoning(prober: Prober): LearntReasoning | undefined {
  const prompts = [THINKING, { enable_thinking: false, thinking: false }, {}].map(
    (variables) => renderTurn(prober, [], { ...variables, add_generation_prompt: true }) ?? "",
  );
  const plain = renderTurn(prober, [answer(prober), ask(prober, FOLLOW_UP)]) ?? "";
  const mentioned = markersIn(prober.source.replaceAll("\\n", " ")).filter((marker) => marker[1] === "/");
  const opened = prompts
    .flatMap((prompt) => markersIn(prompt).slice(-1))
    .filter((marker) => marker[1] !== "/")
    .map((marker) => `${marker[0]}/${marker.slice(1)}`);
  for (const closer of new Set([...mentioned, ...opened])) {
    const opener = closer.replace("/", "");
    const history = renderTurn(prober, [answer(prober, opener + THOUGHT + closer + ANSWER), ask(prober, FOLLOW_UP)]);
    const isCut = history?.includes(ANSWER) && !history.includes(THOUGHT);
    // A marker that stands before a plain answer too is part of its header.
    const [header, rest = ""] = plain.split(ANSWER);
    const isHeader = (header.includes(opener) && !header.includes(closer)) || rest.includes(closer);
    const isPrompted = !isHeader && prompts.some((prompt) => markersIn(prompt).slice(-2).includes(opener));
    if (isCut || (isPrompted && !opener.includes("|"))) return { opener, closers: [closer] };
  }
  return undefined;
}

export function learnReasoning(prober: Prober): LearntReasoning | undefined {
  const field = prober.learn(reasoningField);
  return (field ? printedReasoning(prober, field) : undefined) ?? impliedReasoning(prober);
}
