import { readToolChoice } from "../../chat/model/tool-choice.ts";
import { RESPONSE_FORMATS, readFormat, TOOL_CHOICES } from "../../chat/plan/rules.ts";

/** The values that an option takes. */
export interface OptionType {
  /** How a flag's text becomes such a value. */
  kind: "number" | "boolean" | "text" | "texts" | "biases" | "tool-choice" | "response-format";
  /** Completes "It must be …". */
  expected: string;
  allows(value: unknown): boolean;
  /** What stands for a value in a flag's help. */
  placeholder: string;
  choices?: readonly string[];
}

function numeric(placeholder: string, expected: string, allows: (value: number) => boolean): OptionType {
  const isAllowed = (value: unknown): boolean => typeof value === "number" && Number.isFinite(value) && allows(value);
  return { kind: "number", placeholder, expected, allows: isAllowed };
}

const rangeOf = (least: number, most: number): string =>
  Number.isFinite(most) ? ` from ${least} to ${most}` : `, ${least} or more`;

export function numberFrom(least: number, most: number = Number.POSITIVE_INFINITY): OptionType {
  return numeric("number", `a number${rangeOf(least, most)}`, (value) => value >= least && value <= most);
}

export function countFrom(least: number, most: number = Number.POSITIVE_INFINITY): OptionType {
  const allows = (value: number): boolean => Number.isSafeInteger(value) && value >= least && value <= most;
  return numeric("count", `a whole number${rangeOf(least, most)}`, allows);
}

export function oneOf(placeholder: string, choices: readonly string[]): OptionType {
  const allows = (value: unknown): boolean => choices.some((choice) => choice === value);
  return { kind: "text", placeholder, expected: `one of ${choices.join(", ")}`, allows, choices };
}

const isFilled = (value: unknown): boolean => typeof value === "string" && value !== "";

export function text(placeholder: string): OptionType {
  return { kind: "text", placeholder, expected: "a non-empty string", allows: isFilled };
}

/** Caches keep their salts, so a salt's length is bounded. */
const LONGEST_SALT = 1024;

export const SALT: OptionType = {
  ...text("salt"),
  expected: `a string of 1 to ${LONGEST_SALT} characters`,
  allows: (value) => isFilled(value) && (value as string).length <= LONGEST_SALT,
};

export const POSITIVE: OptionType = numeric("number", "a positive number", (value) => value > 0);
export const WHOLE: OptionType = numeric("number", "a whole number", Number.isSafeInteger);

export const BOOLEAN: OptionType = {
  kind: "boolean",
  placeholder: "",
  expected: "true or false",
  allows: (value) => typeof value === "boolean",
};

export const TEXTS: OptionType = {
  kind: "texts",
  placeholder: "text",
  expected: "a string or a list of them",
  allows: (value) => [value].flat().every((item) => typeof item === "string"),
};

const BIAS = numberFrom(-100, 100);

export const BIASES: OptionType = {
  kind: "biases",
  placeholder: "id=bias",
  expected: "an object with token ids for keys, and for values numbers from -100 to 100",
  allows: (value) =>
    Object.prototype.toString.call(value) === "[object Object]" &&
    Object.entries(value as object).every(([id, bias]) => /^(?:0|[1-9]\d{0,8})$/.test(id) && BIAS.allows(bias)),
};

export const TOOL_CHOICE: OptionType = {
  kind: "tool-choice",
  placeholder: "choice",
  expected: TOOL_CHOICES,
  allows: (value) => readToolChoice(value) !== undefined,
};

export const RESPONSE_FORMAT: OptionType = {
  kind: "response-format",
  placeholder: "format",
  expected: RESPONSE_FORMATS,
  allows: (value) => readFormat(value) !== undefined,
};
