// /v1/chat/completions
import type { TokenLogprob } from "../inference/index.ts";
import type { DetailedReplyEvent, StartWatcher } from "../inference/model/model.ts";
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

interface Choices {
  replies: Events[];
  writer: ChatCalls;
  /** What the answer says of the prompt. It is known once any reply has an event. */
  ofPrompt(): object;
}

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
      const { finishReason, completionIds, usage } = event;
      yield { choice: { index, message, logprobs, finish_reason: finishReason, token_ids: completionIds }, usage };
    }
  }
}

async function* wholeAnswer(head: Head, { replies, writer, ofPrompt }: Choices): AsyncGenerator<Answer> {
  const choices: object[] = [];
  const usages: Usage[] = [];
  const finished = replies.map((events, index) => wholeChoice(events, index, writer));
  for await (const [index, { choice, usage }] of interleave(finished)) {
    choices[index] = choice;
    usages[index] = usage;
  }
  const usage = totalUsage(usages, replies.length);
  yield jsonAnswer({ ...head, object: "chat.completion", choices, usage, ...ofPrompt() });
}

/** Undefined for an event that adds nothing: a whole call has come in pieces before. */
function deltaOf(event: DetailedReplyEvent, pieceOf: PieceWriter): object | undefined {
  if (event.type === "content") return { content: event.text };
  if (event.type === "reasoning") return reasoningOf(event.text);
  const piece = pieceOf(event);
  return piece && { tool_calls: [piece] };
}

async function* streamedAnswer(
  chunks: Chunks,
  { replies, writer, ofPrompt }: Choices,
  hasTools: boolean,
): AsyncGenerator<Answer> {
  // A client adds the chunks up, and a message of calls alone must come to null, as it does when it is whole.
  const opening = { role: "assistant", content: hasTools ? null : "" };
  const usages: Usage[] = [];
  /** For each choice that has started, how many of its tokens' log probabilities are sent. */
  const scoredSoFar: number[] = [];
  const pieceWriters = replies.map(() => writer.pieces());
  for await (const [index, event] of interleave(replies)) {
    const choice = (delta: object, scored?: TokenLogprob[], more?: object): object[] => [
      { index, delta, logprobs: logprobsOf(scored), finish_reason: null, ...more },
    ];
    // Until the model has answered, the request may yet be refused with a status.
    if (scoredSoFar[index] === undefined) yield chunks.of(choice(opening), ofPrompt());
    const sent = scoredSoFar[index] ?? 0;
    // The last event has every token, of which only those that no piece had are sent.
    const scored = event.logprobs?.content.slice(event.type === "done" ? sent : 0);
    scoredSoFar[index] = sent + (scored?.length ?? 0);
    const delta = deltaOf(event, pieceWriters[index]);
    if (event.type === "done") {
      usages[index] = event.usage;
      // The pieces have had every id.
      const ending = { finish_reason: event.finishReason, token_ids: event.completionIds && [] };
      yield chunks.of(choice({}, scored, ending));
    } else if (delta || scored?.length || event.completionIds?.length)
      yield chunks.of(choice(delta ?? {}, scored, { token_ids: event.completionIds }));
  }
  yield* chunks.end(totalUsage(usages, replies.length));
}

export function completeChat(
  { name, model, defaults, variables, notices, reserve }: Generation,
  body: Body,
): AsyncIterable<Answer> {
  const request = requestOf(body, model.tokenizer.template, variables);
  const isStreamed = readFlag(body, "stream");
  const options = { ...defaults, ...readOptions(withoutCustomTools(body)), callPieces: isStreamed };
  const count = readChoiceCount(body);
  reserve(count);
  let promptIds: readonly number[] | undefined;
  const watch: StartWatcher = (_, ids) => {
    if (options.returnTokenIds) promptIds = ids;
  };
  const choices = {
    replies: optionsOfChoices(options, count).map((each) => model.stream(request, each, watch)),
    writer: new ChatCalls(body),
    ofPrompt: () => ({ prompt_token_ids: promptIds, ...notices }),
  };
  const head = headOf("chatcmpl", name);
  if (!isStreamed) return wholeAnswer(head, choices);
  return streamedAnswer(new Chunks({ ...head, object: "chat.completion.chunk" }, body), choices, Boolean(body.tools));
}
