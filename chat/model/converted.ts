// Builds OpenAI's messages from a dialect that keeps a turn in pieces, and remembers where the caller has each piece.
import type { Message } from "../../runtime/chat/request.ts";
import type { Path } from "../../runtime/values/origin.ts";
import { FIELD_PATH, type FieldPath } from "./read.ts";

export interface PastCall {
  id: string | undefined;
  name: string;
  values: unknown;
  /** The arguments as the model wrote them, if the caller kept that. */
  written?: unknown;
}

export const writePastCall = ({ id, name, values, written }: PastCall): object => ({
  id,
  type: "function",
  function: { name, arguments: values },
  ...(typeof written === "string" && { arguments_text: written }),
});

/** `image` is the file's bytes or a URL. The library decides whether the model takes it. */
export const imagePart = (image: unknown): object => ({ type: "image", image });

/** The label is only a hint, since a file's own header says what it is. */
export const base64Url = (data: string, mediaType: unknown): string =>
  data.startsWith("data:")
    ? data
    : `data:${typeof mediaType === "string" && /^image\/[\w.+-]+$/.test(mediaType) ? mediaType : "image/png"};base64,${data}`;

/** A lone text is a string, which is what most clients send for it. */
export const contentOf = (parts: unknown[]): unknown =>
  parts.every((part) => typeof part === "string") && parts.length < 2
    ? parts.join("")
    : parts.map((text) => (typeof text === "string" ? { type: "text", text } : text));

export class ConvertedMessages {
  readonly messages: Message[] = [];
  /** The assistant's message that the next piece joins, and the caller's paths for its fields and its calls. */
  #turn?: { message: Message; paths: Record<string, Path> };

  /** `paths` has the caller's path for each field that isn't under `path` by its own name. */
  add(message: Message, path: Path, paths: Record<string, Path> = {}): void {
    const pathOf: FieldPath = (...steps) => {
      const [field, ...rest] = steps;
      if (field === "tool_calls") return paths[`call ${rest[0]}`] ?? path;
      return paths[field] ? [...paths[field], ...rest] : [...path, ...steps];
    };
    this.messages.push(Object.defineProperty(message, FIELD_PATH, { value: pathOf }));
    this.endTurn();
  }

  endTurn(): void {
    this.#turn = undefined;
  }

  #open(path: Path): { message: Message; paths: Record<string, Path> } {
    if (this.#turn) return this.#turn;
    const turn = { message: { role: "assistant", content: "" }, paths: {} };
    this.add(turn.message, path, turn.paths);
    this.#turn = turn;
    return turn;
  }

  addText(field: "content" | "reasoning_content", text: string, path: Path): void {
    if (!text && field !== "content") return;
    const { message, paths } = this.#open(path);
    message[field] = (message[field] ?? "") + text;
    paths[field] ??= path;
  }

  addCall(call: PastCall, path: Path): void {
    const { message, paths } = this.#open(path);
    message.tool_calls ??= [];
    paths[`call ${message.tool_calls.push(writePastCall(call)) - 1}`] = path;
  }
}
