// Where the mask of {% generation %} tags differs from the one that is derived from the template's own prompts.
import { probing } from "../../../chat/probe/budget.ts";
import { markersIn } from "../../../chat/probe/markers.ts";
import type { Prober } from "../../../chat/probe/prober.ts";
import { assistantRanges } from "../../../chat/trace/assistant.ts";
import { type Range, type Rendering, tracerOf } from "../../../chat/trace/tracer.ts";
import { hasGenerationTag } from "../../../compiler/syntax/ast.ts";
import { unlessRefused } from "../../../runtime/attempt.ts";
import type { Request } from "../../../runtime/chat/request.ts";
import type { Diagnostic } from "../finding.ts";
import type { Subject } from "../subject.ts";

/** A run of a prompt on which the tags are wrong, without the whitespace at its ends. */
interface Slip {
  kind: keyof typeof MESSAGES;
  start: number;
  text: string;
}

const inside = (harm: string) => (text: string) => `${text} is inside {% generation %}, so ${harm}`;
const outside = (skill: string) => (text: string) =>
  `${text} is outside {% generation %}, so a model trained with the mask doesn't learn to ${skill}`;

const MESSAGES = {
  header: inside("a model is trained to write the header that the generation prompt gives it"),
  result: inside("a model is trained to make up the results of tools"),
  input: inside("a model is trained to write what it is given"),
  frame: inside("a model is trained to write what is no part of its turn"),
  call: outside("call tools"),
  end: outside("stop"),
  reply: outside("write it"),
};
const REASONING_MARKER = /<[^<>\s]*(?:think|thought|reason)[^<>\s]*>|\[\/?THINK\]|◁\/?think▷/gi;
const LONGEST_QUOTE = 60;

/** The parts of `ranges` that `others` don't cover. Both are in order. */
function without(ranges: Range[], others: Range[]): Range[] {
  return ranges.flatMap(([start, end]) => {
    const covering = others.filter(([from, to]) => from < end && start < to);
    const edges = [start, ...covering.flat(), end];
    return [...covering, undefined].map((_, index): Range => [edges[2 * index], edges[2 * index + 1]]);
  });
}

function slipsIn(
  { messages }: Request,
  rendering: Rendering,
  derived: Range[],
  tokens: Prober["specialTokens"],
): Slip[] {
  const { text, runs, generated } = rendering;
  const pathsIn = ([start, end]: Range): unknown[][] =>
    runs.flatMap((run) => (run.start < end && start < run.end ? [run.origin.head] : []));
  const slip = (kind: Slip["kind"], [start, end]: Range): Slip[] => {
    const run = text.slice(start, end);
    return run.trim() ? [{ kind, start: end - run.trimStart().length, text: run.trim() }] : [];
  };
  const extra = without(generated, derived).flatMap((range) => {
    const run = text.slice(...range);
    // One mask serves prompts that open the reasoning and prompts that don't. And the end of the text is meant to be learnt.
    if (
      !run.replace(REASONING_MARKER, "").trim() ||
      (range[1] >= text.trimEnd().length && run.trim() === tokens.eos_token)
    )
      return [];
    const roles = pathsIn(range).map((path) => messages[path[1] as number]?.role);
    if (roles.length) return slip(roles.includes("tool") ? "result" : "input", range);
    return slip(derived.some(([start]) => start === range[1]) ? "header" : "frame", range);
  });
  const missing = without(derived, generated).flatMap((range) => {
    const run = text.slice(...range).trim();
    const opensTurn = derived.some(([start]) => start === range[0]);
    // Whoever writes the prompt may open the reasoning, or leave it empty.
    if (opensTurn && !run.replace(REASONING_MARKER, "").trim()) return [];
    const paths = pathsIn(range);
    if (paths.some((path) => path[2] === "tool_calls")) return slip("call", range);
    const endsTurn = derived.some(([, end]) => end === range[1]) && markersIn(run).join("") === run;
    // A turn that ends only where the next opens has no end token, which its own rule reports.
    if (endsTurn && text.replace(`${tokens.bos_token}`, "").trimStart().startsWith(run)) return [];
    return slip(endsTurn && !paths.length ? "end" : "reply", range);
  });
  return [...missing, ...extra];
}

/** A chat has no right mask if no user asks, or if one of its replies is not printed. */
function isFitToTrain({ messages }: Request, { runs }: Rendering): boolean {
  const isPrinted = (index: number): boolean => runs.some(({ origin }) => origin.head[1] === index);
  const roles = messages.map(({ role }) => role);
  return (
    roles.find((role) => role !== "system") === "user" &&
    roles.every((role, index) =>
      role === "assistant" ? isPrinted(index) : role !== "tool" || roles[index - 1] !== "user",
    )
  );
}

function slipsOf({ template, prober }: Subject, request: Request): Slip[] {
  const tracer = tracerOf(template);
  const slips = unlessRefused(() => {
    const prepared = tracer.prepare(request, "messages");
    const [rendering, now] = probing(template, (options) => [tracer.render(prepared, options), options.now] as const);
    if (!isFitToTrain(request, rendering)) return [];
    const derived = assistantRanges(template, request, prepared, { ...rendering, generated: [] }, { now });
    return slipsIn(request, rendering, derived, prober.specialTokens);
  });
  return slips ?? [];
}

export function maskDiagnostics(subject: Subject): Diagnostic[] {
  if (!subject.outline.statements.some(hasGenerationTag)) return [];
  const kinds = new Set(subject.samples.flatMap((request) => slipsOf(subject, request).map(({ kind }) => kind)));
  return [...kinds].map((kind): Diagnostic => {
    const slipFor = (request: Request): Slip | undefined => slipsOf(subject, request).find((one) => one.kind === kind);
    const request = subject.proof((one) => !!slipFor(one)) as Request;
    const { start, text } = slipFor(request) as Slip;
    const shown = JSON.stringify(text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE)}…` : text);
    return {
      at: subject.placeOf(request, () => start) ?? placeOfData(subject, kind),
      severity: "warning",
      rule: kind === "end" ? "end-token" : "mask",
      message: MESSAGES[kind](shown),
      request,
    };
  });
}

/** A request's own text has no place in the source, so the branch for its role stands for it. */
function placeOfData(subject: Subject, kind: Slip["kind"]): number {
  const word = { result: "tool", input: "user", call: "tool_calls" }[kind as string] ?? "assistant";
  return subject.mention(word) ?? 0;
}
