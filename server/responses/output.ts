// A reply's pieces, as the Responses API's items and the events that build them.
import { randomUUID } from "node:crypto";
import type { ToolCall } from "../../chat/index.ts";
import { argumentsText } from "../../chat/model/calls.ts";
import { packReasoning } from "../../chat/model/responses.ts";
import type { TokenLogprob } from "../../inference/index.ts";
import type { DetailedReplyEvent } from "../../inference/model/model.ts";
import { InputDecoder, inputOf } from "../custom-tools.ts";
import type { ClientTool, Tools } from "./tools.ts";

export interface StreamEvent {
  type: string;
  [field: string]: unknown;
}

type Kind = "content" | "reasoning" | ClientTool["type"];

interface Item {
  kind: Kind;
  id: string;
  /** Its index in the output. */
  place: number;
  status: "in_progress" | "completed" | "incomplete";
  text: string;
  logprobs: TokenLogprob[];
  call?: { call_id: string; name: string; namespace?: string };
  /** For a call to a custom tool. */
  decoder?: InputDecoder;
  /** Whether reasoning is repeated as `encrypted_content`. */
  isPacked: boolean;
}

const KINDS = {
  content: { prefix: "msg", events: "response.output_text" },
  reasoning: { prefix: "rs", events: "response.reasoning_text" },
  function: { prefix: "fc", events: "response.function_call_arguments" },
  custom: { prefix: "ctc", events: "response.custom_tool_call_input" },
  // The API has no events for the pieces of a search.
  tool_search: { prefix: "tsc", events: undefined },
} as const;

export const uniqueId = (prefix: string): string => `${prefix}_${randomUUID().replaceAll("-", "")}`;

function partOf({ kind, text, logprobs }: Item): object {
  if (kind === "reasoning") return { type: "reasoning_text", text };
  return { type: "output_text", text, annotations: [], logprobs: [...logprobs] };
}

function describe(item: Item, content = [partOf(item)]): object {
  const { kind, id, status, text, call } = item;
  if (kind === "function") return { id, type: "function_call", status, ...call, arguments: text };
  if (kind === "custom") return { id, type: "custom_tool_call", status, ...call, input: text };
  if (kind === "tool_search") {
    const values = status === "completed" ? JSON.parse(text) : {};
    return { id, type: "tool_search_call", status, call_id: call?.call_id, execution: "client", arguments: values };
  }
  if (kind === "reasoning") {
    const packed = item.isPacked && text && { encrypted_content: packReasoning(text) };
    return { id, type: "reasoning", status, summary: [], content, ...packed };
  }
  return { id, type: "message", status, role: "assistant", content };
}

function placeOf({ id, place, call }: Item): object {
  return { item_id: id, output_index: place, ...(!call && { content_index: 0 }) };
}

function* append(item: Item, delta: string, logprobs: TokenLogprob[] = []): Generator<StreamEvent> {
  item.text += delta;
  for (const scored of logprobs) item.logprobs.push(scored);
  const { events } = KINDS[item.kind];
  if (events && delta)
    yield { type: `${events}.delta`, ...placeOf(item), delta, ...(item.kind === "content" && { logprobs }) };
}

function* close(item: Item | undefined, isWhole: boolean): Generator<StreamEvent> {
  if (item?.status !== "in_progress") return;
  item.status = isWhole ? "completed" : "incomplete";
  const { kind, text, logprobs, call } = item;
  const done = { type: `${KINDS[kind].events}.done`, ...placeOf(item) };
  // Codex runs every call that is done, whatever its status. Half of a JSON text fails there, but half of a script runs.
  if (call && kind !== "function" && !isWhole) return;
  if (kind === "function") yield { ...done, name: call?.name, arguments: text };
  else if (kind === "custom") yield { ...done, input: text };
  else if (!call) {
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

  constructor(
    private readonly tools: Tools,
    private readonly packsReasoning: boolean,
  ) {}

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
      yield* append(item, event.text, event.logprobs?.content);
    } else if (event.type === "tool_call_start") {
      this.calls[event.index] = yield* this.startCall(event.id, event.name);
    } else if (event.type === "tool_call_arguments") {
      const item = this.calls[event.index];
      yield* append(item, item.decoder?.push(event.text) ?? event.text);
    } else if (event.type === "tool_call") yield* this.finishCall(event.call);
    else if (event.type === "done") {
      // An empty reply is still a message.
      if (!this.all.length) yield* this.start("content");
      // A call that is still open has broken off.
      for (const item of this.all) yield* close(item, !item.call && event.finishReason !== "length");
    }
  }

  private *finishCall(whole: ToolCall): Generator<StreamEvent> {
    const open = this.calls.find(({ call, status }) => call?.call_id === whole.id && status === "in_progress");
    const item = open ?? (yield* this.startCall(whole.id, whole.function.name));
    if (!open || item.kind !== "function") {
      const text = item.kind === "custom" ? inputOf(whole) : argumentsText(whole);
      if (text.startsWith(item.text)) yield* append(item, text.slice(item.text.length));
      item.text = text;
    }
    yield* close(item, true);
  }

  private *startCall(id: string, flatName: string): Generator<StreamEvent, Item> {
    const { type, name, namespace } = this.tools.clientTool(flatName);
    const item = yield* this.start(type, { call_id: id, name, namespace });
    if (type === "custom") item.decoder = new InputDecoder();
    return item;
  }

  private *start(kind: Kind, call?: Item["call"]): Generator<StreamEvent, Item> {
    yield* close(this.openText, true);
    const [id, place] = [uniqueId(KINDS[kind].prefix), this.all.length];
    const item: Item = {
      kind,
      id,
      place,
      status: "in_progress",
      text: "",
      logprobs: [],
      call,
      isPacked: this.packsReasoning,
    };
    this.all.push(item);
    this.openText = call ? undefined : item;
    yield { type: "response.output_item.added", output_index: place, item: describe(item, []) };
    if (!call) yield { type: "response.content_part.added", ...placeOf(item), part: partOf(item) };
    return item;
  }
}
