import type { MediaPart } from "../../chat/model/chat.ts";
import type { Counts } from "../counts.ts";
import type { Exchange } from "../rows/exchanges.ts";
import type { RowChat } from "../rows/read.ts";
import type { Renderer } from "./renderer.ts";

/** A stretch of a row, as `--show` prints it. */
export interface Passage {
  text: string;
  /** What a trainer does with it. */
  use: "untrained" | "trained" | "chosen" | "rejected" | "desirable" | "undesirable";
}

/** One row of the output. */
export interface Line {
  columns: Record<string, string | number[] | boolean>;
  /** In tokens or in UTF-16 units. With two answers, that of the prompt and the longer one. */
  length: number;
  passages(): Passage[];
  /** The parts whose placeholders it holds, in order. */
  imageParts: MediaPart[];
  /** What its `images` column holds for those, if it has one. */
  images?: unknown[];
}

/** Makes lines of text or of tokens. Each gives undefined for a line that `dropLong` drops. */
export interface LineMaker {
  readonly renderer: Renderer;
  chat(chat: RowChat, counts: Counts): Line | undefined;
  exchange(exchange: Exchange, counts: Counts): Line | undefined;
}

export function useOfAnswer({ answers, label }: Exchange, index: number): Passage["use"] {
  const { column } = answers[index];
  if (column !== "completion") return column;
  return label === undefined ? "trained" : label ? "desirable" : "undesirable";
}
