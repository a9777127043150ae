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
  /** Finds that source again in the browser that loaded it. */
  tokenizerKey: string;
  model: string;
  /** The user's messages and the model's, in turns. */
  chat: string[];
  /** What is typed in the chat and not yet sent. */
  message: string;
}

export type Update = (changes: Partial<State>) => void;

/** What `chatc playground` tells its page. */
export interface Start {
  state?: Partial<State>;
  /** Its SOURCE: the name that links know it by, where its files are, and the argument as it was given. */
  source?: { label: string; url: string; argument: string };
  hubUrl?: string;
}

export const DEFAULT_STATE: State = {
  template: SAMPLE_TEMPLATE,
  other: "",
  request: SAMPLES["A system message"],
  reply: "",
  specialTokens: {},
  otherTokens: {},
  adapts: false,
  tab: "Prompt",
  named: {},
  tokenizer: "",
  tokenizerKey: "",
  model: "HuggingFaceTB/SmolLM2-135M-Instruct",
  chat: [],
  message: "",
};

/** A source's templates, by name, as the state holds them. */
export function templateFields(templates: Record<string, string>): Pick<State, "template" | "named"> {
  const texts = Object.values(templates);
  return { template: templates.default ?? texts[0], named: texts.length > 1 ? templates : {} };
}
