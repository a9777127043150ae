import { adapt, type ReplyMessage, type ReplyPiece } from "../compiler/index.ts";
import type { Request } from "../runtime/chat/request.ts";
import { roomForReply } from "./context-window.ts";
import type { Provider } from "./engine/devices.ts";
import type { Engine } from "./engine/engine.ts";
import { type GenerateOptions, planReply } from "./options.ts";
import { ReplyReader } from "./reply-reader.ts";
import type { Settings } from "./settings.ts";
import type { PromptTokenizer } from "./tokenizer/chat-tokenizer.ts";
import { planTurn } from "./turn.ts";

export interface Reply {
  /** A continued message is whole: its given start, then the new text. */
  message: ReplyMessage;
  /**
   * "stop" at an end token or a stop string, or "tool_calls" if the message has any; "length" at `maxNewTokens` or the
   * end of the context window.
   */
  finishReason: "stop" | "tool_calls" | "length";
  /** `completionTokens` counts the end token too. */
  usage: { promptTokens: number; completionTokens: number };
}

export type ReplyEvent = ReplyPiece | ({ type: "done" } & Reply);

/** Calls that overlap are served in turn. */
export interface ChatModel {
  /** Where the model runs. */
  readonly device: Provider;
  generate(request: Request, options?: GenerateOptions): Promise<Reply>;
  /** The new text and reasoning in whole characters, and each call, then one "done" event. Leaving the loop stops the reply. */
  stream(request: Request, options?: GenerateOptions): AsyncIterable<ReplyEvent>;
  /** Frees the model. Calls in progress are rejected. */
  dispose(): Promise<void>;
}

export function createChatModel(engine: Engine, tokenizer: PromptTokenizer, settings: Settings): ChatModel {
  const endTokens = [...settings.endTokens, ...tokenizer.endTokens];

  async function* stream(request: Request, options: GenerateOptions = {}): AsyncGenerator<ReplyEvent> {
    const { sampling, seed, stop, maxNewTokens, controlTokens } = planReply(options, settings.defaults);
    const turn = planTurn(request);
    const adapted = adapt(tokenizer.template, turn.request);
    const prompt = tokenizer.promptIds(adapted, settings.contextLength, controlTokens);
    const limit = Math.min(maxNewTokens, roomForReply(prompt.length, settings.contextLength));
    const reader = new ReplyReader(tokenizer, turn.request, stop, turn.continues ? prompt : []);
    const usage = { promptTokens: prompt.length, completionTokens: 0 };
    let endToken: number | undefined;

    for await (const token of engine.generate({ prompt, sampling, seed, endTokens, limit }, options.signal)) {
      usage.completionTokens++;
      if (endTokens.includes(token)) endToken = token;
      else yield* reader.push(token);
      if (reader.stopped) break;
    }
    yield* reader.end(endToken);
    const { message } = reader;
    const finishReason =
      endToken === undefined && !reader.stopped ? "length" : message.tool_calls ? "tool_calls" : "stop";
    yield { type: "done", message: turn.message(message), finishReason, usage };
  }

  async function generate(request: Request, options?: GenerateOptions): Promise<Reply> {
    let last: ReplyEvent | undefined;
    for await (last of stream(request, options));
    const { message, finishReason, usage } = last as Reply;
    return { message, finishReason, usage };
  }

  return { device: engine.device, generate, stream, dispose: () => engine.dispose() };
}
