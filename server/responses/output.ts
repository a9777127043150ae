// A reply's pieces, as the Responses API's items and the events that build them.
import { randomUUID } from "node:crypto";
import type { ToolCall } from "../../chat/index.ts";
import { argumentsText } from "../../chat/model/calls.ts";
import type { TokenLogprob } from "../../inference/index.ts";
import type { DetailedReplyEvent } from "../../inference/model/model.ts";

export interface StreamEvent {
  type: string;
  [field: string]: unknown;
}

type Kind = "content" | "reasoning" | "call";

interface Item {
  kind: Kind;
  id: string;
  /** Its index in the output. */
  place: number;
  status: "in_progress" | "completed" | "incomplete";
  text: string;
  logprobs: TokenLogprob[];
  call?: { call_id: string; name: string };
}

const KINDS = {
  content: { prefix: "msg", events: "response.output_text" },
  reasoning: { prefix: "rs", events: "response.reasoning_text" },
  call: { prefix: "fc", events: "response.function_call_arguments" },
} as const;

export const uniqueId = (prefix: string): string => `${prefix}_${randomUUID().replaceAll("-", "")}`;

function partOf({ kind, text, logprobs }: Item): object {
  if (kind === "reasoning") return { type: "reasoning_text", text };
  return { type: "output_text", text, annotations: [], logprobs: [...logprobs] };
}

function describe(item: Item, content = [partOf(item)]): object {
  const { kind, id, status, text, call } = item;
  if (kind === "call") return { id, type: "function_call", status, ...call, arguments: text };
  if (kind === "reasoning") return { id, type: "reasoning", status, summary: [], content };
  return { id, type: "message", status, role: "assistant", content };
}

function placeOf({ id, place, call }: Item): object {
  return { item_id: id, output_index: place, ...(!call && { content_index: 0 }) };
}

function append(item: Item, delta: string, logprobs: TokenLogprob[] = []): StreamEvent {
  item.text += delta;
  for (const scored of logprobs) item.logprobs.push(scored);
  const type = `${KINDS[item.kind].events}.delta`;
  return { type, ...placeOf(item), delta, ...(item.kind === "content" && { logprobs }) };
}

function* close(item: Item | undefined, isWhole: boolean): Generator<StreamEvent> {
  if (item?.status !== "in_progress") return;
  item.status = isWhole ? "completed" : "incomplete";
  const { kind, text, logprobs, call } = item;
  const done = { type: `${KINDS[kind].events}.done`, ...placeOf(item) };
  if (call) yield { ...done, name: call.name, arguments: text };
  else {
    yield { ...done, text, ...(kind === "content" && { logprobs }) };
    yield { type: "response.content_part.done", ...placeOf(item), part: partOf(item) };
  }
  yield { type: "response.output_item.done", output_index: item.place, item: describe(item) };
}

/** Several calls may be open at once, since the parser confirms a run of them only at its end. */
export class Output {
  private readonly all: Item[] = [];
  /** By the index of their pieces. */
  private readonly calls: Item[] = [];
  private openText: Item | undefined;

  get items(): object[] {
    return this.all.map((item) => describe(item));
  }

  get reasoning(): string {
    return this.all.map(({ kind, text }) => (kind === "reasoning" ? text : "")).join("");
  }

  *add(event: DetailedReplyEvent): Generator<StreamEvent> {
    if (event.type === "content" || event.type === "reasoning") {
      if (!event.text) return;
      const item = this.openText?.kind === event.type ? this.openText : yield* this.start(event.type);
      yield append(item, event.text, event.logprobs?.content);
    } else if (event.type === "tool_call_start") {
      this.calls[event.index] = yield* this.start("call", { call_id: event.id, name: event.name });
    } else if (event.type === "tool_call_arguments") yield append(this.calls[event.index], event.text);
    else if (event.type === "tool_call") yield* this.finishCall(event.call);
    else if (event.type === "done") {
      // An empty reply is still a message.
      if (!this.all.length) yield* this.start("content");
      // A call that is still open has broken off.
      for (const item of this.all) yield* close(item, !item.call && event.finishReason !== "length");
    }
  }

  private *finishCall(whole: ToolCall): Generator<StreamEvent> {
    let item = this.calls.find(({ call, status }) => call?.call_id === whole.id && status === "in_progress");
    if (!item) {
      item = yield* this.start("call", { call_id: whole.id, name: whole.function.name });
      yield append(item, argumentsText(whole));
    }
    yield* close(item, true);
  }

  private *start(kind: Kind, call?: Item["call"]): Generator<StreamEvent, Item> {
    yield* close(this.openText, true);
    const [id, place] = [uniqueId(KINDS[kind].prefix), this.all.length];
    const item: Item = { kind, id, place, status: "in_progress", text: "", logprobs: [], call };
    this.all.push(item);
    this.openText = call ? undefined : item;
    yield { type: "response.output_item.added", output_index: place, item: describe(item, []) };
    if (!call) yield { type: "response.content_part.added", ...placeOf(item), part: partOf(item) };
    return item;
  }
}
