import type { CallPiece, ReplyMessage, ReplyPiece } from "../../chat/index.ts";
import type { Plan, PlanOptions } from "../../chat/plan/reply.ts";
import { type Question, questionOf } from "../../chat/reply/reply.ts";
import type { Request } from "../../runtime/chat/request.ts";
import { fieldsOf } from "../../runtime/values/fields.ts";
import type { Engine, Job } from "../engine/job.ts";
import { hashOf } from "../images/picture.ts";
import type { PassedOver, Provider } from "../options/devices.ts";
import type { Dtype } from "../options/dtype.ts";
import type { EngineOptions, GenerateOptions } from "../options/options.ts";
import type { ChatTokenizer, PromptTokenizer } from "../tokenizer/chat-tokenizer.ts";
import { roomForReply } from "../tokenizer/context-window.ts";
import { withBlobsRead } from "../tokenizer/image-parts.ts";
import { type Reading, ReplyReader, readingOf } from "../tokenizer/reply-reader.ts";
import { checkIds } from "./check-ids.ts";
import { type Complete, createCompleter } from "./completion.ts";
import type { ReplyConstraint } from "./constraint.ts";
import { planSampling } from "./plan.ts";
import { optionsIn } from "./request-options.ts";
import type { Settings } from "./settings.ts";
import type { TokenLogprob } from "./token-logprobs.ts";
import { type ReplyMeter, TokenLoop, type Tokens, type Usage } from "./token-loop.ts";
import { wholeMessage, withFirstCall, withOneCall } from "./whole-reply.ts";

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
  /** If asked for: every token generated. The end token is among them only with `returnTokenIds`. */
  logprobs?: { content: TokenLogprob[] };
  /** With `returnTokenIds`: the ids that the model was given. */
  promptIds?: number[];
  /** With `returnTokenIds`: the ids that it wrote, with the end token, or with those of a stop string. */
  completionIds?: number[];
}

type PieceTokens = Pick<Reply, "logprobs" | "completionIds">;

/** With the option `logprobs` or `returnTokenIds`, a piece has the tokens that came since the last piece. */
export type ReplyEvent = (ReplyPiece & PieceTokens) | ({ type: "done" } & Reply);

/** What `stream` gives with the option `callPieces`. */
export type DetailedReplyEvent = ReplyEvent | (CallPiece & PieceTokens);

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

/** Is given a reply's usage and prompt before its first token. The counts grow as the reply goes on. */
export type StartWatcher = (usage: Readonly<Usage>, promptIds: readonly number[]) => void;

export type Prompt = ReturnType<PromptTokenizer["prepare"]>;
export type PromptOptions = NonNullable<Parameters<PromptTokenizer["prepare"]>[1]>;

/** Takes the place of a tokenizer's `prepare`, so that a prompt can start with the ids of an earlier reply. */
export interface ReplyMemory {
  /** `remember` is given each reply to the prompt that has ended, before the caller hears of its end. */
  prepare(request: Request, options: PromptOptions): Prompt & Pick<Prepared, "remember">;
}

/** A ChatModel, with all of its tokenizer in view. */
export interface PromptModel extends ChatModel {
  readonly tokenizer: PromptTokenizer;
  stream: ChatModel["stream"] &
    ((request: Request, options: GenerateOptions, watch: StartWatcher) => AsyncIterable<DetailedReplyEvent>);
  complete: Complete;
  /** The model for one request to a service. Its choices, which differ only in their seeds, are prepared once. */
  forRequest(meter: ReplyMeter, memory?: ReplyMemory): PromptModel;
  /** Whether its engine could run a job now. */
  isUp(): Promise<boolean>;
}

interface Prepared extends Pick<ReplyConstraint, "checkServerObeyed"> {
  plan: Plan;
  job: Job;
  reading: Reading;
  returnTokenIds: boolean | undefined;
  remember?(message: ReplyMessage, completionIds: number[]): void;
}

type Sight = Pick<PlanOptions, "takesImages" | "visionRefusal">;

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
  { engine, takesImages = false, visionRefusal, ...placement }: Placement & Sight & { engine: Engine },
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
  async function prepare(given: Request, options: GenerateOptions, memory?: ReplyMemory): Promise<Prepared> {
    const readingBlobs = takesImages && withBlobsRead(given);
    const whole = readingBlobs ? await readingBlobs : given;
    const chosen = planSampling({ ...options, ...optionsIn(template, whole, options) }, settings.defaults);
    const { stop, maxNewTokens, controlTokens, constraints, callPieces, returnTokenIds, ...sampling } = chosen;
    const prompts: ReplyMemory = memory ?? tokenizer;
    const {
      plan,
      adapted,
      ids: prompt,
      request,
      images: placed,
      remember,
    } = tokenizer.encoder.withSalt(chosen.cacheSalt, () =>
      prompts.prepare(whole, {
        ...constraints,
        controlTokens,
        emulateTools,
        contextLength,
        takesImages,
        visionRefusal,
      }),
    );
    // A caller may reuse its buffer, and the engine must get the bytes that were hashed.
    const images = placed.map(({ bytes, ...image }) => ({ ...image, bytes: bytes.slice(), hash: hashOf(bytes) }));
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
      ...(images.length > 0 && { images }),
      endTokens,
      needsExactIds: returnTokenIds || memory !== undefined,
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
    return { plan, job, reading, returnTokenIds, remember, checkServerObeyed };
  }

  async function* reply(
    { plan, job, reading, returnTokenIds, remember, checkServerObeyed }: Prepared,
    { seed, signal }: GenerateOptions,
    meter: ReplyMeter | undefined,
    watch: StartWatcher | undefined,
  ): AsyncGenerator<DetailedReplyEvent> {
    const reader = new ReplyReader(reading);
    const seeded = { ...job, seed: seed ?? job.seed };
    const loop = new TokenLoop(engine, tokenizer.vocabulary, seeded, reader, { signal, meter, returnTokenIds });
    watch?.(loop.usage, job.prompt);
    const asked = ({ ids, logprobs }: Tokens): PieceTokens => ({
      ...(job.topLogprobs !== undefined && { logprobs: { content: logprobs } }),
      ...(returnTokenIds && { completionIds: ids }),
    });
    for await (const [piece, tokens] of loop) yield { ...piece, ...asked(tokens) };
    const rest = loop.takeTokens();
    if (returnTokenIds && rest.ids.length) yield { type: "content", text: "", ...asked(rest) };
    const { message, stopString } = reader;
    const { endedBy, usage } = loop;
    if (endedBy === "end-token") checkServerObeyed?.(message);
    const finishReason = endedBy === "length" ? "length" : message.tool_calls ? "tool_calls" : "stop";
    const ending = { finishReason, ...(stopString !== undefined && { stopString }) } as const;
    const whole = wholeMessage(plan.chat, message);
    remember?.(plan.isParallel ? whole : withFirstCall(whole), loop.ids);
    const prompt = returnTokenIds && { promptIds: [...job.prompt] };
    yield { type: "done", message: whole, ...ending, usage, ...prompt, ...asked(loop) };
  }

  function modelWith(preparing: Prepare, meter?: ReplyMeter): PromptModel {
    async function* stream(
      request: Request,
      options: GenerateOptions = {},
      watch?: StartWatcher,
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
      forRequest: (own, memory) =>
        modelWith(
          oncePerRequest((request, options) => prepare(request, options, memory)),
          own,
        ),
      isUp: async () => (await engine.isUp?.()) ?? true,
      dispose: () => engine.dispose(),
    };
  }

  return modelWith(prepare);
}
