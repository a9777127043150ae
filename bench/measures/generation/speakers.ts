// chatc and @huggingface/transformers behind one interface, each used as its manual says.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { defaultThreads } from "../../../inference/engine/machine.ts";
import type { Dtype } from "../../../inference/options/dtype.ts";

export type Chat = { role: string; content: string }[];

export interface Spoken {
  text: string;
  tokens: number;
  /** Milliseconds from the call to the first token, and to the end. */
  first: number;
  total: number;
}

export interface Speaker {
  reply(messages: Chat, maxNewTokens: number, onToken?: () => void): Promise<Spoken>;
  dispose(): Promise<void>;
}

async function timed(speak: (onToken: () => void) => Promise<Pick<Spoken, "text" | "tokens">>): Promise<Spoken> {
  let first = 0;
  const start = performance.now();
  const reply = await speak(() => {
    first ||= performance.now() - start;
  });
  return { ...reply, first, total: performance.now() - start };
}

export async function chatcSpeaker(source: string, dtype: Dtype): Promise<Speaker> {
  const { loadModel }: typeof import("../../../inference/index.ts") = await import(
    new URL("../../../dist/inference.js", import.meta.url).href
  );
  const model = await loadModel(source, { device: "cpu", dtype });
  return {
    reply: (messages, maxNewTokens) =>
      timed(async (onToken) => {
        const reply = { text: "", tokens: 0 };
        for await (const event of model.stream({ messages }, { maxNewTokens, temperature: 0, speculate: false })) {
          onToken();
          if (event.type === "content") reply.text += event.text;
          if (event.type === "done") reply.tokens = event.usage.completionTokens;
        }
        return reply;
      }),
    dispose: () => model.dispose(),
  };
}

export async function peerSpeaker(folder: string, dtype: Dtype): Promise<Speaker> {
  process.env.ORT_DISABLE_TELEMETRY ??= "1";
  const { pipeline, TextStreamer } = await import("@huggingface/transformers");
  // The threads that chatc takes. Left alone, the peer would count cores that this process may not use.
  const session_options = { intraOpNumThreads: defaultThreads() };
  const options = { device: "cpu", dtype, local_files_only: true, session_options } as const;
  const generator = await pipeline("text-generation", folder, options);
  // It looks for the template only in tokenizer_config.json, where transformers no longer saves it.
  generator.tokenizer.chat_template ??= readFileSync(join(folder, "chat_template.jinja"), "utf8");
  return {
    reply: (messages, max_new_tokens, alsoOnToken) =>
      timed(async (onToken) => {
        const reply = { text: "", tokens: 0 };
        const streamer = new TextStreamer(generator.tokenizer, {
          skip_prompt: true,
          callback_function: (text) => {
            reply.text += text;
          },
          token_callback_function: () => {
            onToken();
            alsoOnToken?.();
            reply.tokens++;
          },
        });
        await generator(messages, { max_new_tokens, do_sample: false, streamer });
        return reply;
      }),
    dispose: () => generator.dispose(),
  };
}
