import type { Message, Request } from "../runtime/chat/request.ts";
import { roomForReply } from "./context-window.ts";
import type { Provider } from "./decoding/devices.ts";
import type { Engine } from "./decoding/engine.ts";
import { type GenerateOptions, planReply } from "./options.ts";
import type { Settings } from "./settings.ts";
import { StopStrings } from "./stop-strings.ts";
import type { PromptTokenizer } from "./tokens/chat-tokenizer.ts";
import { TextStream } from "./tokens/text-stream.ts";
import { planTurn } from "./turn.ts";

export interface Reply {
  /** A continued message is whole: its given start, then the new text. */
  message: Message;
  /** "stop" at an end token or a stop string; "length" at `maxNewTokens` or the end of the context window. */
  finishReason: "stop" | "length";
  /** `completionTokens` counts the end token too. */
  usage: { promptTokens: number; completionTokens: number };
}

export type ReplyEvent = { type: "content"; text: string } | ({ type: "done" } & Reply);

/** Calls that overlap are served in turn. */
export interface ChatModel {
  /** Where the model runs. */
  readonly device: Provider;
  generate(request: Request, options?: GenerateOptions): Promise<Reply>;
  /** The new text in pieces of whole characters, then one "done" event. Leaving the loop stops the reply. */
  stream(request: Request, options?: GenerateOptions): AsyncIterable<ReplyEvent>;
  /** Frees the model. Calls in progress are rejected. */
  dispose(): Promise<void>;
}

export function createChatModel(engine: Engine, tokenizer: PromptTokenizer, settings: Settings): ChatModel {
  const endTokens = [...settings.endTokens, ...tokenizer.endTokens];
  const decode = (ids: number[]): string => tokenizer.decode(ids, { skipSpecialTokens: true });

  async function* stream(request: Request, options: GenerateOptions = {}): AsyncGenerator<ReplyEvent> {
    const { sampling, seed, stop, maxNewTokens, controlTokens } = planReply(options, settings.defaults);
    const turn = planTurn(request);
    const prompt = tokenizer.promptIds(turn.request, settings.contextLength, controlTokens);
    const limit = Math.min(maxNewTokens, roomForReply(prompt.length, settings.contextLength));
    const decoded = new TextStream(decode, turn.continues ? prompt : []);
    const stops = new StopStrings(stop);
    const usage = { promptTokens: prompt.length, completionTokens: 0 };
    let content = "";
    let ended = false;

    for await (const token of engine.generate({ prompt, sampling, seed, endTokens, limit }, options.signal)) {
      usage.completionTokens++;
      ended = endTokens.includes(token);
      const text = ended ? "" : stops.push(decoded.push(token));
      content += text;
      if (text) yield { type: "content", text };
      if (stops.found) break;
    }
    const text = stops.push(decoded.end()) + stops.end();
    if (text) yield { type: "content", text };
    const finishReason = ended || stops.found ? "stop" : "length";
    yield { type: "done", message: turn.message(content + text), finishReason, usage };
  }

  async function generate(request: Request, options?: GenerateOptions): Promise<Reply> {
    let last: ReplyEvent | undefined;
    for await (last of stream(request, options));
    const { message, finishReason, usage } = last as Reply;
    return { message, finishReason, usage };
  }

  return { device: engine.device, generate, stream, dispose: () => engine.dispose() };
}
