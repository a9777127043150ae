// /v1/responses

import type { GenerateOptions } from "../../inference/index.ts";
import type { DetailedReplyEvent } from "../../inference/model/model.ts";
import { TemplateError } from "../../runtime/errors.ts";
import { fieldsOf } from "../../runtime/values/fields.ts";
import { type Body, plainJson, readFlag } from "../body.ts";
import { requestOf } from "../chat-request.ts";
import { type Generation, type Usage, unixTime } from "../generation.ts";
import { readOptions } from "../options.ts";
import { type Answer, jsonAnswer } from "../protocol.ts";
import { Output, type StreamEvent, uniqueId } from "./output.ts";
import { chatBodyOf, isIncluded } from "./request.ts";
import { isOffered, Tools } from "./tools.ts";

const MOST_LOGGED_TYPES = 16;

/** A response before it has any output. It repeats the request's settings. */
function blankResponse(name: string, body: Body, options: GenerateOptions, ignored: string[]): object {
  const { format, verbosity } = fieldsOf(body.text);
  const { effort = null } = fieldsOf(body.reasoning);
  const repeated = {
    instructions: body.instructions ?? null,
    metadata: body.metadata ?? {},
    reasoning: { effort, summary: null },
    text: { format: format ?? { type: "text" }, ...(verbosity != null && { verbosity }) },
    tool_choice: body.tool_choice ?? "auto",
    tools: ((body.tools ?? []) as unknown[]).filter(isOffered),
    ...(ignored.length && { ignored_tools: ignored }),
  };
  return {
    id: uniqueId("resp"),
    object: "response",
    created_at: unixTime(),
    model: name,
    status: "in_progress",
    output: [],
    error: null,
    incomplete_details: null,
    ...plainJson(repeated),
    max_output_tokens: options.maxNewTokens ?? null,
    parallel_tool_calls: options.parallelToolCalls ?? true,
    temperature: options.temperature ?? null,
    top_p: options.topP ?? null,
    previous_response_id: null,
    store: false,
    truncation: "disabled",
  };
}

function usageOf({ promptTokens, completionTokens, cachedTokens }: Usage, reasoningTokens: number): object {
  return {
    input_tokens: promptTokens,
    input_tokens_details: { cached_tokens: cachedTokens, cache_write_tokens: 0 },
    output_tokens: completionTokens,
    output_tokens_details: { reasoning_tokens: Math.min(reasoningTokens, completionTokens) },
    total_tokens: promptTokens + completionTokens,
  };
}

interface Draft {
  blank: object;
  output: Output;
}

/** The library names a tool by its place among the functions, which is not always its place in the request. */
async function* withToolPaths<Event>(reply: AsyncIterable<Event>, tools: Tools): AsyncGenerator<Event> {
  try {
    yield* reply;
  } catch (error) {
    if (error instanceof TemplateError)
      error.message = error.message.replace(
        /(?<=^|\()tools\[(\d+)\](?:\.function\b)?/,
        (given, place) => tools.pathAt(+place) ?? given,
      );
    throw error;
  }
}

/** The last event has the whole response. */
async function* eventsOf(
  reply: AsyncIterable<DetailedReplyEvent>,
  { blank, output }: Draft,
  { model, defaults, notices }: Generation,
): AsyncGenerator<StreamEvent> {
  const { encoder } = model.tokenizer;
  let hasStarted = false;
  for await (const event of reply) {
    // Until the model has answered, the request may yet be refused with a status.
    if (!hasStarted) Object.assign(blank, notices);
    if (!hasStarted) yield* ["response.created", "response.in_progress"].map((type) => ({ type, response: blank }));
    hasStarted = true;
    yield* output.add(event);
    if (event.type !== "done") continue;
    const ending =
      event.finishReason === "length"
        ? { status: "incomplete", incomplete_details: { reason: "max_output_tokens" } }
        : { status: "completed", completed_at: unixTime() };
    const reasoning = encoder.withSalt(defaults.cacheSalt, () => encoder.encode(output.reasoning));
    const usage = usageOf(event.usage, reasoning.length);
    yield { type: `response.${ending.status}`, response: { ...blank, ...ending, output: output.items, usage } };
  }
}

async function* wholeAnswer(events: AsyncIterable<StreamEvent>): AsyncGenerator<Answer> {
  let response: unknown;
  for await ({ response } of events);
  yield jsonAnswer(response as object);
}

async function* streamedAnswer(
  events: AsyncIterable<StreamEvent>,
  { blank, output }: Draft,
  { refusalOf }: Generation,
): AsyncGenerator<Answer> {
  let sent = 0;
  const numbered = (event: StreamEvent): Answer => ({
    name: event.type,
    event: JSON.stringify({ ...event, sequence_number: sent++ }),
  });
  try {
    for await (const event of events) yield numbered(event);
  } catch (thrown) {
    if (!sent) throw thrown;
    const { fields: error } = refusalOf(thrown);
    // The API's types have the error's fields at the top, but its client throws only if they are under `error`.
    yield numbered({ ...error, type: "error", error });
    const failure = { status: "failed", error: { code: "server_error", message: error.message } };
    yield numbered({ type: "response.failed", response: { ...blank, ...failure, output: output.items } });
  }
}

export function respond(generation: Generation, body: Body): AsyncIterable<Answer> {
  const { name, model, defaults, variables, note } = generation;
  const tools = new Tools();
  const chat = chatBodyOf(body, tools);
  const ignored = [...tools.ignored];
  if (ignored.length) note({ ignored_tools: ignored.slice(0, MOST_LOGGED_TYPES) });
  const request = requestOf(chat, model.tokenizer.template, variables);
  const isStreamed = readFlag(body, "stream");
  const options = { ...defaults, ...readOptions(chat), callPieces: isStreamed };
  const output = new Output(tools, isIncluded(body, "reasoning.encrypted_content"));
  const draft = { blank: blankResponse(name, body, options, ignored), output };
  const events = eventsOf(withToolPaths(model.stream(request, options), tools), draft, generation);
  return isStreamed ? streamedAnswer(events, draft, generation) : wholeAnswer(events);
}
