// Each engine runs in a process of its own, so that its memory can be told apart. Orders and results are JSON lines.
import { createInterface } from "node:readline";

/** One chat, as messages and as the ids of their prompt. */
export interface Prompt {
  messages: { role: string; content: string }[];
  ids: number[];
}

/** Greedy replies to all the prompts at once. */
export interface Order {
  prompts: Prompt[];
  tokens: number;
  withLogprobs?: boolean;
}

export interface Spoken {
  text: string;
  tokens: number;
  /** Milliseconds from the order to the first token, and to the last. */
  first: number;
  total: number;
  /** For each token, the likeliest ids with their log probabilities, best first. */
  logprobs?: [id: number, logprob: number][][];
}

/** What an engine's process is started with. */
export interface Start {
  source: string;
  device: string;
  /** A GGUF file has its own. */
  dtype?: string;
  /** The most prompts of an order, and the most tokens of one with its reply. */
  sequences: number;
  contextLength: number;
}

export type Speak = (prompt: Prompt, order: Order, onToken: () => void) => Promise<Omit<Spoken, "first" | "total">>;

export const start: Start = JSON.parse(process.argv[2] ?? "{}");

/** Says how the engine runs, then answers orders until its input ends. */
export async function serveOrders(description: string, speak: Speak): Promise<void> {
  console.log(JSON.stringify(description));
  for await (const line of createInterface(process.stdin)) {
    const order: Order = JSON.parse(line);
    const began = performance.now();
    const replies = order.prompts.map(async (prompt): Promise<Spoken> => {
      let first = 0;
      const reply = await speak(prompt, order, () => {
        first ||= performance.now() - began;
      });
      return { ...reply, first, total: performance.now() - began };
    });
    console.log(JSON.stringify(await Promise.all(replies)));
  }
  process.exit();
}
