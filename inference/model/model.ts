import type { CallPiece, ReplyMessage, ReplyPiece } from "../../chat/index.ts";
import type { Plan } from "../../chat/plan/reply.ts";
import { type Question, questionOf } from "../../chat/reply/reply.ts";
import type { Request } from "../../runtime/chat/request.ts";
import { fieldsOf } from "../../runtime/values/fields.ts";
import type { Engine, Job } from "../engine/job.ts";
import type { PassedOver, Provider } from "../options/devices.ts";
import type { Dtype } from "../options/dtype.ts";
import type { EngineOptions, GenerateOptions } from "../options/options.ts";
import type { ChatTokenizer, PromptTokenizer } from "../tokenizer/chat-tokenizer.ts";
import { roomForReply } from "../tokenizer/context-window.ts";
import { type Reading, ReplyReader, readingOf } from "../tokenizer/reply-reader.ts";
import { checkIds } from "./check-ids.ts";
import { type Complete, createCompleter } from "./completion.ts";
import type { ReplyConstraint } from "./constraint.ts";
import { planSampling } from "./plan.ts";
import { optionsIn } from "./request-options.ts";
import type { Settings } from "./settings.ts";
import type { TokenLogprob } from "./token-logprobs.ts";
import { type ReplyMeter, TokenLoop, type Usage } from "./token-loop.ts";
import { wholeMessage, withOneCall } from "./whole-reply.ts";

export interface Reply {
  /** A continued message is whole: its given start, then the new text. */
  message: ReplyMessage;
  /**
   * "stop" at an end token or a stop string, or "tool_calls" if the message has any; "length" at `maxNewTokens` or the
   * end of the context window.
   */
  finishReason: "stop" | "tool_calls" | "length";
  /** The stop string that ended the reply, if one did. */
  stopString?: string;
  usage: Usage;
  /** If asked for: every token generated, but the end token. */
  logprobs?: { content: TokenLogprob[] };
}

/** With the option `logprobs`, a piece has the tokens that came since the last piece. */
export type ReplyEvent = (ReplyPiece & Pick<Reply, "logprobs">) | ({ type: "done" } & Reply);

/** What `stream` gives with the option `callPieces`. */
export type DetailedReplyEvent = ReplyEvent | (CallPiece & Pick<Reply, "logprobs">);

/** Where a model runs. */
export interface Placement {
  readonly device: Provider | "endpoint";
  /** Unknown on an endpoint. */
  readonly dtype: Dtype | undefined;
  /** What was tried or considered first, and why it wasn't taken. */
  readonly passedOver: readonly PassedOver[];
  /** The most tokens of a prompt and its reply. Infinite for a model that states none. */
  readonly contextLength: number;
}

/** Calls that overlap run together. */
export interface ChatModel extends Placement {
  readonly tokenizer: ChatTokenizer;
  generate(request: Request, options?: GenerateOptions): Promise<Reply>;
  stream(request: Request, options: GenerateOptions & { callPieces: boolean }): AsyncIterable<DetailedReplyEvent>;
  /** The new text and reasoning in whole characters, and each call, then one "done" event. Leaving the loop stops the reply. */
  stream(request: Request, options?: GenerateOptions): AsyncIterable<ReplyEvent>;
  /** Frees the model. Calls in progress are rejected. */
  dispose(): Promise<void>;
}

/** Is given a reply's usage before its first token. The counts grow as the reply goes on. */
export type UsageWatcher = (usage: Readonly<Usage>) => void;

/** A ChatModel, with all of its tokenizer in view. */
export interface PromptModel extends ChatModel {
  readonly tokenizer: PromptTokenizer;
  stream: ChatModel["stream"] &
    ((request: Request, options: GenerateOptions, watch: UsageWatcher) => AsyncIterable<DetailedReplyEvent>);
  complete: Complete;
  /** The model for one request to a service. Its choices, which differ only in their seeds, are prepared once. */
  forRequest(meter: ReplyMeter): PromptModel;
  /** Whether its engine could run a job now. */
  isUp(): Promise<boolean>;
}

interface Prepared extends Pick<ReplyConstraint, "checkServerObeyed"> {
  plan: Plan;
  job: Job;
  reading: Reading;
}

type Prepare = (request: Request, options: GenerateOptions) => Promise<Prepared>;

function oncePerRequest(prepare: Prepare): Prepare {
  let last: { inputs: unknown[]; prepared: Promise<Prepared> } | undefined;
  return (request, options) => {
    const inputs = [request, ...Object.entries({ ...options, seed: undefined }).flat()];
    if (last?.inputs.length !== inputs.length || last.inputs.some((input, index) => input !== inputs[index]))
      last = { inputs, prepared: prepare(request, options) };
    return last.prepared;
  };
}

export function createChatModel(
  { engine, ...placement }: Placement & { engine: Engine },
  tokenizer: PromptTokenizer,
  settings: Settings,
  { emulateTools }: Pick<EngineOptions, "emulateTools"> = {},
): PromptModel {
  const { contextLength } = placement;
  const { template } = tokenizer;
  const ownEndTokens = [...settings.endTokens, ...tokenizer.endTokens];
  const endTokens = [...new Set([...settings.endTokens, ...tokenizer.stopIds])];

  async function constrain(question: Question, plan: Plan): Promise<ReplyConstraint | undefined> {
    if (!plan.tools.length && !plan.json) return undefined;
    const { constrainReply } = await import("./constraint.ts");
    return constrainReply({ engine, tokenizer, endTokens }, question, plan);
  }

  /** All of a reply's preparation that its seed plays no part in. */
  async function prepare(request: Request, options: GenerateOptions): Promise<Prepared> {
    const chosen = planSampling({ ...options, ...optionsIn(template, request, options) }, settings.defaults);
    const { stop, maxNewTokens, controlTokens, constraints, callPieces, ...sampling } = chosen;
    const {
      plan,
      adapted,
      ids: prompt,
    } = tokenizer.encoder.withSalt(chosen.cacheSalt, () =>
      tokenizer.prepare(request, { ...constraints, controlTokens, emulateTools, contextLength }),
    );
    const { variables, continues, tools } = plan.chat;
    const told = {
      ...fieldsOf(request),
      ...variables,
      ...(tools.length > 0 && { tools: tools.map(({ offered }) => offered) }),
      continue_final_message: continues,
    } as Request;
    const { checkServerObeyed, ...constrained } =
      (await constrain(questionOf(template, told, adapted.prompt), plan)) ?? {};
    const job = {
      ...sampling,
      ...constrained,
      prompt,
      endTokens,
      limit: Math.min(maxNewTokens, roomForReply(prompt.length, contextLength)),
    };
    checkIds(job, tokenizer, settings.vocabularySize ?? tokenizer.vocabulary.size);
    const reading = readingOf(tokenizer, told, {
      stop,
      callPieces,
      before: continues ? prompt : [],
      calls: plan.calling !== "none",
      prompt: adapted.prompt,
      markersMayBeSpelled: checkServerObeyed !== undefined,
    });
    return { plan, job, reading, checkServerObeyed };
  }

  async function* reply(
    { plan, job, reading, checkServerObeyed }: Prepared,
    { seed, signal }: GenerateOptions,
    meter: ReplyMeter | undefined,
    watch: UsageWatcher | undefined,
  ): AsyncGenerator<DetailedReplyEvent> {
    const reader = new ReplyReader(reading);
    const loop = new TokenLoop(engine, tokenizer.vocabulary, { ...job, seed: seed ?? job.seed }, reader, signal, meter);
    watch?.(loop.usage);
    const isScored = job.topLogprobs !== undefined;
    for await (const [piece, content] of loop) yield isScored ? { ...piece, logprobs: { content } } : piece;
    const { message, stopString } = reader;
    const { endedBy, usage } = loop;
    if (endedBy === "end-token") checkServerObeyed?.(message);
    const finishReason = endedBy === "length" ? "length" : message.tool_calls ? "tool_calls" : "stop";
    const logprobs = isScored && { logprobs: { content: loop.logprobs } };
    const ending = { finishReason, ...(stopString !== undefined && { stopString }) } as const;
    yield { type: "done", message: wholeMessage(plan.chat, message), ...ending, usage, ...logprobs };
  }

  function modelWith(preparing: Prepare, meter?: ReplyMeter): PromptModel {
    async function* stream(
      request: Request,
      options: GenerateOptions = {},
      watch?: UsageWatcher,
    ): AsyncGenerator<DetailedReplyEvent> {
      const prepared = await preparing(request, options);
      const events = reply(prepared, options, meter, watch);
      yield* prepared.plan.isParallel ? events : withOneCall(events);
    }

    async function generate(request: Request, options?: GenerateOptions): Promise<Reply> {
      let last: DetailedReplyEvent | undefined;
      for await (last of stream(request, options));
      const { type: _, ...reply } = last as ReplyEvent & Reply;
      return reply;
    }

    return {
      ...placement,
      tokenizer,
      generate,
      stream: stream as PromptModel["stream"],
      complete: createCompleter(engine, tokenizer, { ...settings, endTokens: ownEndTokens, contextLength }, meter),
      forRequest: (own) => modelWith(oncePerRequest(prepare), own),
      isUp: async () => (await engine.isUp?.()) ?? true,
      dispose: () => engine.dispose(),
    };
  }

  return modelWith(prepare);
}
