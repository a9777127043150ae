// /v1/chat/completions
import type { TokenLogprob } from "../inference/index.ts";
import type { DetailedReplyEvent } from "../inference/model/model.ts";
import { type Body, readFlag } from "./body.ts";
import { requestOf } from "./chat-request.ts";
import { ChatCalls, type PieceWriter, withoutCustomTools } from "./custom-tools.ts";
import {
  Chunks,
  type Generation,
  type Head,
  headOf,
  interleave,
  optionsOfChoices,
  readChoiceCount,
  totalUsage,
  type Usage,
} from "./generation.ts";
import { readOptions } from "./options.ts";
import { type Answer, jsonAnswer } from "./protocol.ts";

type Events = AsyncIterable<DetailedReplyEvent>;

function logprobsOf(content: TokenLogprob[] | undefined): object | null {
  return content ? { content, refusal: null } : null;
}

/** Clients read one name or the other. */
const reasoningOf = (text: string): object => ({ reasoning_content: text, reasoning: text });

/** Made of the same pieces as a stream, so a continued message has only its new text in both. */
async function* wholeChoice(
  events: Events,
  index: number,
  writer: ChatCalls,
): AsyncGenerator<{ choice: object; usage: Usage }> {
  const said = { content: "", reasoning: "" };
  const calls: object[] = [];
  for await (const event of events) {
    if (event.type === "content" || event.type === "reasoning") said[event.type] += event.text;
    else if (event.type === "tool_call") calls.push(writer.whole(event.call));
    else if (event.type === "done") {
      const message = {
        role: "assistant",
        content: said.content || (calls.length ? null : ""),
        ...(said.reasoning && reasoningOf(said.reasoning)),
        tool_calls: calls.length ? calls : undefined,
        refusal: null,
      };
      const logprobs = logprobsOf(event.logprobs?.content);
      yield { choice: { index, message, logprobs, finish_reason: event.finishReason }, usage: event.usage };
    }
  }
}

async function* wholeAnswer(head: Head, replies: Events[], writer: ChatCalls): AsyncGenerator<Answer> {
  const choices: object[] = [];
  const usages: Usage[] = [];
  const finished = replies.map((events, index) => wholeChoice(events, index, writer));
  for await (const [index, { choice, usage }] of interleave(finished)) {
    choices[index] = choice;
    usages[index] = usage;
  }
  yield jsonAnswer({ ...head, object: "chat.completion", choices, usage: totalUsage(usages, replies.length) });
}

/** Undefined for an event that adds nothing: a whole call has come in pieces before. */
function deltaOf(event: DetailedReplyEvent, pieceOf: PieceWriter): object | undefined {
  if (event.type === "content") return { content: event.text };
  if (event.type === "reasoning") return reasoningOf(event.text);
  const piece = pieceOf(event);
  return piece && { tool_calls: [piece] };
}

async function* streamedAnswer(chunks: Chunks, replies: Events[], writer: ChatCalls): AsyncGenerator<Answer> {
  const usages: Usage[] = [];
  /** For each choice that has started, how many of its tokens' log probabilities are sent. */
  const scoredSoFar: number[] = [];
  const pieceWriters = replies.map(() => writer.pieces());
  for await (const [index, event] of interleave(replies)) {
    const chunk = (delta: object, scored?: TokenLogprob[], finishReason: string | null = null): Answer =>
      chunks.of([{ index, delta, logprobs: logprobsOf(scored), finish_reason: finishReason }]);
    // Until the model has answered, the request may yet be refused with a status.
    if (scoredSoFar[index] === undefined) yield chunk({ role: "assistant", content: "" });
    const sent = scoredSoFar[index] ?? 0;
    // The last event has every token, of which only those that no piece had are sent.
    const scored = event.logprobs?.content.slice(event.type === "done" ? sent : 0);
    scoredSoFar[index] = sent + (scored?.length ?? 0);
    const delta = deltaOf(event, pieceWriters[index]);
    if (event.type === "done") {
      usages[index] = event.usage;
      yield chunk({}, scored, event.finishReason);
    } else if (delta || scored?.length) yield chunk(delta ?? {}, scored);
  }
  yield* chunks.end(totalUsage(usages, replies.length));
}

export function completeChat(
  { name, model, defaults, variables, reserve }: Generation,
  body: Body,
): AsyncIterable<Answer> {
  const request = requestOf(body, model.tokenizer.template, variables);
  const isStreamed = readFlag(body, "stream");
  const options = { ...defaults, ...readOptions(withoutCustomTools(body)), callPieces: isStreamed };
  const count = readChoiceCount(body);
  reserve(count);
  const replies = optionsOfChoices(options, count).map((each) => model.stream(request, each));
  const head = headOf("chatcmpl", name);
  const writer = new ChatCalls(body);
  if (!isStreamed) return wholeAnswer(head, replies, writer);
  return streamedAnswer(new Chunks({ ...head, object: "chat.completion.chunk" }, body), replies, writer);
}
