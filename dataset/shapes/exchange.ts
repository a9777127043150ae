import type { Request } from "../../runtime/chat/request.ts";

/** A prompt, and the answers to it that a trainer learns or compares. */
export interface Exchange {
  /** With `add_generation_prompt`. */
  prompt: Request;
  answers: Answer[];
  /** Whether the answer is desirable, in rows for KTO. */
  label?: boolean;
  /** Whether `--turns` cut it from a chat. */
  isTurn?: boolean;
}

export interface Answer {
  column: "completion" | "chosen" | "rejected";
  /** The prompt's messages, and then its own. */
  request: Request;
}

/** `chats` all start with the prompt, which has `length` messages. */
export function exchangeOf(chats: Answer[], length: number): Exchange {
  const [{ request: first }] = chats;
  return {
    prompt: { ...first, messages: first.messages.slice(0, length), add_generation_prompt: true },
    answers: chats.map(({ column, request }) => ({ column, request: { ...request, add_generation_prompt: false } })),
  };
}
