// The options of a tokenizer's methods, and the values that each allows.
import { badRequest } from "../../runtime/chat/request.ts";
import type { RenderOptions } from "../../runtime/chat/template.ts";
import { isDict } from "../../runtime/values/kinds.ts";
import { CONTROL_MODES, type ControlTokens } from "../options/control-modes.ts";
import { describeValue } from "../options/describe-value.ts";
import { SALT } from "../options/option-types.ts";

export interface EncodeOptions extends RenderOptions {
  /** Prepares the request as `generate` does: adapts it, and adds a generation prompt unless `mask` is set. */
  adapt?: boolean | { emulateTools?: boolean };
  /** What happens to control tokens in the request's data. The default is "escape". */
  controlTokens?: ControlTokens;
  /**
   * Only calls with the same salt share cached text. Give each user a salt, so that timing can't reveal another's text.
   */
  cacheSalt?: string;
  /** Also returns `mask`, with 1 for each token that the assistant generates. */
  mask?: boolean;
  /** Also returns `messageIndices`: the index of each token's message, or -1 for none. */
  messageIndices?: boolean;
  /** Keeps the first so many tokens, or the last if the tokenizer's `truncation_side` is "left". */
  maxLength?: number;
}

export interface ExtendOptions extends Pick<EncodeOptions, "controlTokens" | "cacheSalt" | "now"> {
  /** The request is always adapted. These are the options for that. */
  adapt?: true | { emulateTools?: boolean };
}

export interface BatchOptions extends EncodeOptions {
  /** Pads to the longest row, which is the default, or to `maxLength`. */
  padding?: "longest" | "maxLength";
  /** The default is the tokenizer's own `padding_side`, else "right". */
  paddingSide?: "left" | "right";
}

type Rule = [expected: string, allows: (value: unknown) => boolean];

const oneOf = (...choices: unknown[]): Rule => [`one of ${choices.join(", ")}`, (value) => choices.includes(value)];
export const COUNT: Rule = [
  "a whole number, 1 or more",
  (value) => Number.isSafeInteger(value) && (value as number) >= 1,
];
export const TEXT_RULES = { controlTokens: oneOf(...CONTROL_MODES) };
export const PROMPT_RULES: Record<string, Rule> = {
  ...TEXT_RULES,
  adapt: ["true, false or adapt's options", (value) => typeof value === "boolean" || isDict(value)],
  cacheSalt: [SALT.expected, SALT.allows],
  now: ["a Date", (value) => value instanceof Date],
};
export const EXTEND_RULES: Record<string, Rule> = {
  ...PROMPT_RULES,
  adapt: ["true or adapt's options", (value) => value === true || isDict(value)],
};
export const ENCODE_RULES = {
  ...PROMPT_RULES,
  mask: oneOf(true, false),
  messageIndices: oneOf(true, false),
  maxLength: COUNT,
};
export const BATCH_RULES = {
  ...ENCODE_RULES,
  padding: oneOf("longest", "maxLength"),
  paddingSide: oneOf("left", "right"),
};

/** A misspelled `controlTokens` would otherwise let tokens through. */
export function checkOptions(options: object, rules: Record<string, Rule>): void {
  for (const [name, value] of Object.entries(options)) {
    if (value == null) continue;
    if (!Object.hasOwn(rules, name)) badRequest(`Unknown option ${name}. There are ${Object.keys(rules).join(", ")}.`);
    const [expected, allows] = rules[name];
    if (!allows(value)) badRequest(`${name} must be ${expected}, not ${describeValue(value)}`);
  }
}
