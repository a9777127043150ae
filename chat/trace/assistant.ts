// Finds each assistant turn in a template that has no {% generation %} tags, by rendering parts of the chat again.

import { unlessRefused } from "../../runtime/attempt.ts";
import { badRequest, type Request } from "../../runtime/chat/request.ts";
import type { RenderOptions, Template } from "../../runtime/chat/template.ts";
import { truthy } from "../../runtime/values/compare.ts";
import { dictGet, dictPairs, makeDict } from "../../runtime/values/dict.ts";
import { viewOf } from "../../runtime/values/fields.ts";
import type { Dict } from "../../runtime/values/kinds.ts";
import { unwrapRich } from "../../runtime/values/text.ts";
import { type TurnEnding, turnEnding } from "../probe/ending.ts";
import { leadingMarker, sharedStart } from "../probe/markers.ts";
import { proberOf } from "../probe/prober.ts";
import { ChatView } from "./chat-view.ts";
import { History } from "./history.ts";
import { type Marks, marksOf, outlineKey, outlineOf, rangesAt } from "./outline.ts";
import type { Run } from "./span.ts";
import { type Prepared, type Range, type Rendering, type Tracer, tracerOf } from "./tracer.ts";

/** How far past a turn's data its header or ending is looked for. */
const REACH = 4096;
/** What stands before the text of a sample reply's list of parts, in Python's `repr` and in JSON. */
const LIST_OPENERS = ["[{'type': 'text', 'text': '", '[{"type": "text", "text": "'];
const MOST_OUTLINES = 1024;
const LONGEST_KEY = 8192;
/** An outline depends on its key alone. */
const OUTLINE_CLOCK: RenderOptions = { now: new Date(2025, 0, 1) };

class TurnFinder {
  constructor(
    private readonly tracer: Tracer,
    private readonly prepared: Prepared,
    private readonly history: History,
    private readonly whole: ChatView,
    private readonly options: RenderOptions,
    private readonly ending: TurnEnding,
  ) {}

  private partOf(messages: unknown[], prompt: boolean): Prepared {
    const { request: whole, size, grownLimits } = this.prepared;
    const request =
      whole instanceof Map
        ? makeDict([...dictPairs(whole), ["messages", messages], ["add_generation_prompt", prompt]])
        : { ...whole, messages, add_generation_prompt: prompt };
    return { request, size, grownLimits };
  }

  private renderPart(messages: unknown[], prompt: boolean): ChatView | undefined {
    return unlessRefused(() => new ChatView(this.tracer.render(this.partOf(messages, prompt), this.options)));
  }

  private textOfPart(messages: unknown[]): string | undefined {
    return unlessRefused(() => this.tracer.text(this.partOf(messages, false), this.options));
  }

  /** The chat up to and with a turn. For the last turn of a short chat, that is the rendering at hand. */
  private renderThrough(index: number): ChatView | undefined {
    const { history, prepared } = this;
    const messages = [...history.before(index), history.messages[index]];
    const isWhole = messages.length === history.messages.length && !dictGet(prepared.request, "add_generation_prompt");
    return isWhole ? this.whole : this.renderPart(messages, false);
  }

  /** Where the whole text's counterpart of `probe` up to `until` stops, and whether that is all of it. */
  private follow(
    probe: ChatView,
    last: number,
    until = probe.text.length,
  ): { from: number; to: number; complete: boolean } {
    const [from, start] = this.whole.alignWith(probe, last, this.history.windowStart(last + 1)) ?? [0, 0];
    const expected = probe.text.slice(start, until);
    const length = sharedStart(expected, this.whole.text.slice(from, from + expected.length + REACH));
    return { from, to: from + length, complete: length >= expected.length };
  }

  private startOf(index: number): number | undefined {
    const before = this.history.before(index);
    const prompted = this.renderPart(before, true);
    const header = prompted && this.follow(prompted, index - 1);
    const own = this.whole.startOfData(index, header?.from ?? 0);
    if (header?.complete && prompted?.text !== this.textOfPart(before)) return Math.min(header.to, own);
    // The generation prompt is missing or unlike this header, so take what stands before a plain reply in its place.
    const reply = this.history.sampleReply(index);
    const probes = [
      [...before, reply, ...this.history.after(index)],
      [...before, reply],
    ];
    for (const messages of probes) {
      const probe = this.renderPart(messages, false);
      const [content] = probe?.runsOf(index) ?? [];
      if (!probe || !content) continue;
      let end = content.start;
      // A list of parts may be printed whole, and then its brackets are the turn's too.
      end -= LIST_OPENERS.find((opener) => probe.text.endsWith(opener, end))?.length ?? 0;
      while (probe.text[end - 1] === " ") end--;
      return Math.min(this.follow(probe, index - 1, end).to, own);
    }
    return header?.complete ? Math.min(header.to, own) : undefined;
  }

  /** `last` is the chat rendered up to and with this turn. */
  private endOf(index: number, start: number, last: ChatView | undefined): number | undefined {
    const { whole, ending } = this;
    const closing = last && whole.alignWith(last, index, index) && this.follow(last, index);
    let from = Math.max(start, closing?.from ?? 0);
    const next = whole.firstRun(from, (message) => message > index);
    const limit = next?.start ?? whole.text.length;
    // An earlier turn may print more than the last one does. A call's name that comes again is in its result's header.
    const textOf = (run: Run): string => whole.text.slice(run.start, run.end);
    const isOwn = (run: Run, _: number, runs: Run[]): boolean =>
      run.end <= limit &&
      !(closing && runs.some((one) => one.end <= from && one.origin === run.origin && textOf(one) === textOf(run)));
    if (!closing?.complete) from = Math.max(from, whole.runsOf(index).findLast(isOwn)?.end ?? 0);
    const gap = whole.text.slice(from, limit);
    const marker = ending.marker ? gap.indexOf(ending.marker) : -1;
    // A tool call may close with another token than a reply does, and a template with no tokens with none.
    const shared = closing ? whole.text.slice(from, Math.min(closing.to, limit)) : "";
    if (marker >= 0 && (marker < shared.length || !closing?.complete))
      return from + marker + (ending.marker as string).length;
    if (!closing && !gap.trim()) return undefined;
    const end = from + shared.trimEnd().length;
    if (closing?.complete && !ending.open) return end;
    const token = whole.text.slice(end, end + leadingMarker(whole.text.slice(end, limit)));
    // The first token of another role's header can end a turn, but the assistant never writes its own header.
    const isReplyNext = next && this.history.roles[next.origin.head[1] as number] === "assistant";
    return isReplyNext && marker < 0 && this.promptOf(index).startsWith(token.trim()) ? end : end + token.length;
  }

  /** The generation prompt that stands before a turn. */
  private promptOf(index: number): string {
    const before = this.history.before(index);
    const prompted = this.renderPart(before, true)?.text ?? "";
    return prompted.slice(sharedStart(prompted, this.textOfPart(before) ?? "")).trimStart();
  }

  /** Where the calls before `limit` stop being like those of `last`, which may have reasoning that the whole text drops. */
  private endOfCalls(index: number, last: ChatView, limit: number): number | undefined {
    const final = last.runsOf(index).findLast(({ origin }) => origin.head[2] === "tool_calls");
    const copiesIn = (view: ChatView): Run[] => view.runsOf(index).filter(({ origin }) => origin === final?.origin);
    const own = copiesIn(this.whole)[copiesIn(last).length - 1];
    if (!final || !own || own.end > limit) return undefined;
    return own.end + sharedStart(last.text.slice(final.end), this.whole.text.slice(own.end, limit));
  }

  /** The turn, less any other message that the template prints inside it. */
  rangesOf(index: number): Range[] {
    const { whole, history } = this;
    const printed = whole.runsOf(index).length > 0;
    // A template may drop a turn altogether.
    if (
      !printed &&
      dictPairs(history.messages[index] as Dict).some(([key, value]) => unwrapRich(key) !== "role" && truthy(value))
    )
      return [];
    const start = this.startOf(index);
    const last = this.renderThrough(index);
    const end = start === undefined ? undefined : this.endOf(index, start, last);
    if (start === undefined || end === undefined || end <= start) {
      return printed
        ? badRequest(`Can't tell where the turn of messages[${index}] starts and ends; add {% generation %} tags`)
        : [];
    }
    const foreign = (offset: number): Run | undefined =>
      whole.firstRun(offset, (message) => history.roles[message] !== "assistant", end);
    const first = foreign(start);
    if (!first) return [[start, end]];
    let final = first;
    for (let next = foreign(first.end); next; next = foreign(next.end)) final = next;
    let alone = last ? (this.endOfCalls(index, last, first.start) ?? this.follow(last, index - 1).to) : start;
    // The token that opens a result ends the calls, also where the turn's text is printed between them if it is the last.
    const opener = whole.text.slice(alone, alone + leadingMarker(whole.text.slice(alone, first.start)));
    if (last?.text.endsWith(opener)) alone += opener.length;
    const resumed = Math.min(whole.startOfData(index, final.end), end);
    return [
      [start, alone > start ? Math.min(alone, first.start) : first.start],
      [resumed, end],
    ];
  }
}

function findTurns(
  template: Template,
  given: Request,
  prepared: Prepared,
  whole: ChatView,
  options: RenderOptions,
): Range[] {
  const { request } = prepared;
  const history = new History(dictGet(request, "messages") as unknown[], (index) => whole.runsOf(index).length > 0);
  const turns = [...history.roles.keys()].filter((index) => history.roles[index] === "assistant");
  if (!turns.length) return [];
  const prober = proberOf(template, given, truthy(viewOf(given).tools));
  const finder = new TurnFinder(tracerOf(template), prepared, history, whole, options, prober.learn(turnEnding));
  const ranges: Range[] = [];
  for (const [start, end] of turns.flatMap((index) => finder.rangesOf(index)).sort((a, b) => a[0] - b[0])) {
    const last = ranges.at(-1);
    if (last && start < last[1]) last[1] = Math.max(last[1], end);
    else if (start < end) ranges.push([start, end]);
  }
  return ranges.length
    ? ranges
    : badRequest("The template prints none of the assistant's turns, so there is nothing to mask");
}

const outlines = new WeakMap<Template, Map<string, Marks | undefined>>();

function outlineMarks(template: Template, request: Request): Marks | undefined {
  const key = outlineKey(request);
  if (!key || key.length > LONGEST_KEY) return undefined;
  const known = outlines.get(template) ?? new Map<string, Marks | undefined>();
  let marks = known.get(key);
  if (marks || known.has(key)) return marks;
  marks = unlessRefused(() => {
    const outline = outlineOf(request);
    const tracer = tracerOf(template);
    const prepared = tracer.prepare(outline, "messages");
    const view = new ChatView(tracer.render(prepared, OUTLINE_CLOCK));
    return marksOf(outline, view, findTurns(template, outline, prepared, view, OUTLINE_CLOCK));
  });
  if (known.size >= MOST_OUTLINES) known.clear();
  outlines.set(template, known.set(key, marks));
  return marks;
}

/** What `{% generation %}` tags mark, or else the turns of the request's outline, or else those found in the chat itself. */
export function assistantRanges(
  template: Template,
  request: Request,
  prepared: Prepared,
  rendering: Rendering,
  options: RenderOptions,
): Range[] {
  if (rendering.generated.length) return rendering.generated;
  if (truthy(dictGet(prepared.request, "continue_final_message")))
    badRequest("continue_final_message and an assistant mask exclude each other");
  const whole = new ChatView(rendering);
  const marks = outlineMarks(template, request);
  return (marks && rangesAt(marks, whole, request)) ?? findTurns(template, request, prepared, whole, options);
}
