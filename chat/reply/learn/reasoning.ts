// Derives how a template sets reasoning apart from the answer.
import { capabilitiesOf } from "../../probe/capabilities.ts";
import type { Prober } from "../../probe/prober.ts";
import { aroundReasoning, aroundThought, impliedReasoning } from "../../probe/reasoning.ts";
import { THOUGHT } from "../../probe/words.ts";
import { unitsOf } from "../format/pattern.ts";
import { ONE_ARGUMENT, openerOf, samplesOf } from "./calls.ts";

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
  const withText = prober.learn(aroundReasoning);
  const withCalls = aroundThought((variables) =>
    openerOf(prober.learn(samplesOf)?.render([ONE_ARGUMENT], { [field]: THOUGHT }, variables) ?? ""),
  );
  const [toText, toCalls] = [withText, withCalls].map((parts) => (parts?.[1].trim() ? closerIn(parts[1]) : undefined));
  const closers = [...new Set([toText, toCalls].flatMap((found) => found?.[0] ?? []))];
  const opener = (withText ?? withCalls)?.[0] ?? "";
  return closers.length ? { opener, closers, beforeText: toText?.[1], beforeCalls: toCalls?.[1] } : undefined;
}

export function learnReasoning(prober: Prober): LearntReasoning | undefined {
  const field = capabilitiesOf(prober).reasoningField;
  const printed = field ? printedReasoning(prober, field) : undefined;
  const implied = printed ? undefined : prober.learn(impliedReasoning);
  return printed ?? (implied && { opener: implied[0], closers: [implied[1]] });
}
