import type { Draft } from "../worker/draft.ts";
import { SAMPLE_TEMPLATE, SAMPLES } from "./samples.ts";

export const TABS = ["Prompt", "Tokens", "JavaScript", "Reply", "Compare", "Chat"] as const;
export type Tab = (typeof TABS)[number];

/** All that a link holds. */
export interface State extends Draft {
  tab: Tab;
  /** A model's templates by name, if it has several. */
  named: Record<string, string>;
  /** What the tokenizer came from. */
  tokenizer: string;
  model: string;
  /** The user's messages and the model's, in turns. */
  chat: string[];
}

export type Update = (changes: Partial<State>) => void;

/** What `chatc playground` tells its page. */
export interface Start {
  state?: Partial<State>;
  /** Where the files of its SOURCE are, and what that was. */
  source?: { label: string; url: string };
  hubUrl?: string;
}

export const DEFAULT_STATE: State = {
  template: SAMPLE_TEMPLATE,
  other: "",
  request: SAMPLES["A system message"],
  reply: "",
  specialTokens: {},
  adapts: false,
  tab: "Prompt",
  named: {},
  tokenizer: "",
  model: "HuggingFaceTB/SmolLM2-135M-Instruct",
  chat: [],
};
