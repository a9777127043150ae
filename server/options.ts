// The fields of a body that say how to generate.

import type { Constraints } from "../chat/plan/rules.ts";
import { BadOption, checkOptions } from "../inference/model/plan.ts";
import { type GenerateOptions, REPLY_OPTIONS, type ReplyOptions, specsOf } from "../inference/options/options.ts";
import { fieldsOf } from "../runtime/values/fields.ts";
import { isDict } from "../runtime/values/kinds.ts";
import { badField } from "./api-error.ts";
import { type Body, refuseUnsupported, type Unsupported, unboxed } from "./body.ts";

const FIELDS = specsOf(REPLY_OPTIONS).flatMap(([option, { fields = [] }]) =>
  fields.map((field) => [field, option] as const),
);

/** Every token is checked against each. */
const MOST_STOPS = 64;
const SEEDS = 2n ** 53n;
const USE_FORMAT = "use response_format";
const USE_TOOLS = "use tools and tool_choice";

const UNSUPPORTED: Record<string, Unsupported> = {
  grammar: { neutral: [""], reason: USE_FORMAT },
  json_schema: { reason: USE_FORMAT },
  structured_outputs: { reason: USE_FORMAT },
  echo: { neutral: [false, 0], reason: "replies hold only new text" },
  modalities: { neutral: [[], ["text"]], reason: "replies are text" },
  audio: { reason: "replies are text" },
  web_search_options: { reason: "use tools" },
  moderation: { reason: "chatc has no classifier" },
};

const UNSUPPORTED_TOOLS: Record<string, Unsupported> = {
  functions: { neutral: [[]], reason: USE_TOOLS },
  function_call: { neutral: ["none", "auto"], reason: USE_TOOLS },
};

export const OPTION_FIELDS: string[] = [
  ...FIELDS.map(([field]) => field),
  ...Object.keys({ ...UNSUPPORTED, ...UNSUPPORTED_TOOLS }),
];

/** They may change the prompt too. */
const CONSTRAINTS: (keyof ReplyOptions)[] = ["toolChoice", "responseFormat", "parallelToolCalls"];

const isUnset = (value: unknown): boolean => value === false || value === 0;

export const wrappedSeed = (seed: bigint): number => Number(seed % SEEDS);

/** Clients turn these off with `false` and with 0, whichever type they have. */
const SWITCHES: (keyof ReplyOptions)[] = ["logprobs", "topLogprobs", "frequencyPenalty", "presencePenalty"];

/** A field's value as the library takes it. */
function optionValue(option: keyof ReplyOptions, given: unknown): unknown {
  const value = unboxed(given);
  if (isUnset(value) && SWITCHES.includes(option)) return option === "logprobs" ? false : 0;
  if (option === "logitBias" && isDict(value)) {
    return Object.fromEntries(Object.entries(fieldsOf(value)).map(([id, bias]) => [id, unboxed(bias)]));
  }
  // llama.cpp's and vLLM's clients turn an option off with -1.
  if (value === -1 && option === "topK") return 0;
  if (value === -1 && (option === "maxNewTokens" || option === "seed")) return undefined;
  return typeof value === "bigint" && option === "seed" ? wrappedSeed(value) : value;
}

/** The field that a client knows an option by. */
export function fieldOf(option: string): string | undefined {
  return FIELDS.findLast(([, name]) => name === option)?.[0];
}

function readFields(body: Body, isWanted: (option: keyof ReplyOptions) => boolean): GenerateOptions {
  const options: Record<string, unknown> = {};
  for (const [field, option] of FIELDS.filter(([, name]) => isWanted(name))) {
    const value = optionValue(option, body[field]);
    if (value == null) continue;
    try {
      checkOptions(REPLY_OPTIONS, { [option]: value });
    } catch (error) {
      if (error instanceof BadOption) badField(field, error.reason);
      throw error;
    }
    options[option] = value;
  }
  return options;
}

/** Their clients would look for a `function_call` in the reply. */
export const refuseFunctions = (body: Body): void => refuseUnsupported(body, UNSUPPORTED_TOOLS);

export function readConstraints(body: Body): Constraints {
  return readFields(body, (option) => CONSTRAINTS.includes(option));
}

export function readCacheSalt(body: Body): string | undefined {
  return readFields(body, (option) => option === "cacheSalt").cacheSalt;
}

/** All but the salt, which counts only together with the caller's credentials. */
export function readOptions(body: Body): GenerateOptions {
  refuseUnsupported(body, UNSUPPORTED);
  if (Array.isArray(body.stop) && body.stop.length > MOST_STOPS)
    badField("stop", `takes at most ${MOST_STOPS} strings`);
  return readFields(body, (option) => option !== "cacheSalt");
}
