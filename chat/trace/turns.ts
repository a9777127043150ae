// Divides a rendering among its messages. Each gets its data, its header and what ends it.
import { unlessRefused } from "../../runtime/attempt.ts";
import type { Message, Request } from "../../runtime/chat/request.ts";
import type { RenderOptions, Template } from "../../runtime/chat/template.ts";
import { truthy } from "../../runtime/values/compare.ts";
import { fieldsOf } from "../../runtime/values/fields.ts";
import { renderTurn } from "../probe/calls.ts";
import { ask } from "../probe/content.ts";
import { fromEachMarker, leadingMarker, markersIn, sharedStart } from "../probe/markers.ts";
import { answer } from "../probe/messages.ts";
import { type Prober, proberOf } from "../probe/prober.ts";
import { ANSWER, FOLLOW_UP } from "../probe/words.ts";
import { History } from "./history.ts";
import type { Span } from "./span.ts";
import { type Trace, traceMessages } from "./trace.ts";

/** What the template prints between turns. */
interface Joints {
  userHeader: string;
  /** The generation prompt of a template that prints one whether or not it is asked to. */
  unaskedPrompt: string;
}

function jointsOf(prober: Prober): Joints {
  const between = (messages: Message[]): string => renderTurn(prober, messages)?.split(ANSWER)[1] ?? "";
  const gap = between([answer(prober), ask(prober, FOLLOW_UP)]).split(FOLLOW_UP)[0];
  const [plain = "", prompted] = [false, true].map((add_generation_prompt) =>
    renderTurn(prober, [], { add_generation_prompt }),
  );
  return {
    userHeader: gap.slice(sharedStart(gap, between([answer(prober)]))).trim(),
    unaskedPrompt: plain === prompted && markersIn(plain).length > 1 ? plain.slice(leadingMarker(plain)).trim() : "",
  };
}

const indexOf = ({ path }: Span): number => path[1] as number;

/** The spans of the messages' data. A role stands in a header, and a call's name or id may stand in its result's too. */
function dataIn({ spans }: Trace): Span[] {
  const seen = new Set<string>();
  return spans.filter(({ path }) => {
    if (path[0] !== "messages" || typeof path[1] !== "number" || path[2] === "role") return false;
    if (path[2] !== "tool_calls" || path.includes("arguments")) return true;
    return !seen.has(path.join()) && seen.add(path.join());
  });
}

class TurnDivider {
  readonly owners: Int32Array;
  readonly #data: Span[];
  readonly #printed: Set<number>;
  readonly #history: History;
  readonly #prober: Prober;

  constructor(
    private readonly template: Template,
    private readonly request: Request,
    private readonly traced: Trace,
    private readonly clock: RenderOptions,
  ) {
    const { messages, tools } = fieldsOf(request);
    this.owners = new Int32Array(traced.text.length).fill(-1);
    this.#data = dataIn(traced);
    this.#printed = new Set(this.#data.map(indexOf));
    this.#history = new History((messages ?? []) as unknown[], (index) => this.#printed.has(index));
    this.#prober = proberOf(template, request, truthy(tools));
  }

  /** What follows the last data in a chat that ends with this message, if the template prints such a chat. */
  #endingOf(index: number): string | undefined {
    const messages = this.#history.before(index + 1);
    const part = { ...fieldsOf(this.request), messages, add_generation_prompt: false, continue_final_message: false };
    const traced = unlessRefused(() => traceMessages(this.template, part as Request, this.clock));
    const last = traced && dataIn(traced).at(-1);
    if (!last) return undefined;
    const [ending, { unaskedPrompt }] = [traced.text.slice(last.end), this.#prober.learn(jointsOf)];
    return unaskedPrompt && ending.trimEnd().endsWith(unaskedPrompt)
      ? ending.trimEnd().slice(0, -unaskedPrompt.length)
      : ending;
  }

  /** Where the header of a message starts in the text before its data, which may also hold tools or a default system text. */
  #headerIn(gap: string, index: number, isFirst: boolean): number | undefined {
    const { userHeader } = this.#prober.learn(jointsOf);
    const lastOf = (text?: string): number | undefined =>
      text && gap.includes(text) ? gap.lastIndexOf(text) : undefined;
    const exact = this.#history.roles[index] === "user" ? lastOf(userHeader) : undefined;
    if (exact !== undefined || !isFirst) return exact;
    const bos = fieldsOf(this.request).bos_token ?? this.#prober.specialTokens.bos_token;
    const start = typeof bos === "string" && gap.startsWith(bos) ? bos.length : 0;
    const opener = lastOf(markersIn(userHeader)[0]) ?? lastOf(fromEachMarker(gap.slice(start)).at(-1));
    return Math.max(start, opener ?? 0);
  }

  /** Divides the template's own text between the data of two messages. Either may be the edge of the chat. */
  #divide(before: Span | undefined, after: Span | undefined): void {
    const { owners, traced } = this;
    const [start, end] = [before?.end ?? 0, after?.start ?? traced.text.length];
    const [last, next] = [before ? indexOf(before) : -1, after ? indexOf(after) : this.#history.roles.length];
    if (last === next) return void owners.fill(last, start, end);
    const gap = traced.text.slice(start, end);
    let cut = 0;
    let isCutKnown = !!before;
    // An empty message has no data, but may have a turn.
    for (let index = last; before && (index === last || (index < next && !this.#printed.has(index))); index++) {
      const ending = this.#endingOf(index);
      if (index === last) isCutKnown = ending !== undefined;
      const reach = Math.max(cut, sharedStart(gap, ending ?? ""));
      owners.fill(index, start + cut, start + reach);
      cut = reach;
    }
    if (!after) return;
    const header = this.#headerIn(gap.slice(cut), next, !before);
    // The text before a header closes the last message, unless that has its ending already.
    if (before && (!isCutKnown || !gap.slice(cut, cut + (header ?? 0)).trim()))
      owners.fill(owners[start + cut - 1], start + cut, start + cut + (header ?? 0));
    owners.fill(next, start + cut + (header ?? 0), end);
  }

  divideAll(): void {
    const { owners } = this;
    const data = this.#data;
    for (const span of data) owners.fill(indexOf(span), span.start, span.end);
    for (let place = 0; place <= data.length; place++) this.#divide(data[place - 1], data[place]);
    // A turn with no end token ends with the first token of the next header, which the assistant writes.
    for (const [start, end] of unlessRefused(() => this.traced.assistant) ?? []) {
      const isAssistant = (index: number): boolean => this.#history.roles[index] === "assistant";
      let owner = owners.subarray(start, end).find(isAssistant);
      for (let offset = start; owner !== undefined && offset < end; offset++) {
        if (isAssistant(owners[offset])) owner = owners[offset];
        else owners[offset] = owner;
      }
    }
  }
}

/** For each character of a trace's text, the index of its message in the request, or -1. */
export function messageOwners(template: Template, request: Request, traced: Trace, clock: RenderOptions): Int32Array {
  const divider = new TurnDivider(template, request, traced, clock);
  divider.divideAll();
  return divider.owners;
}
