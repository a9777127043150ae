// The fields of a body that say how to generate.
import { fieldsOf } from "../chat/probe/prober.ts";
import { type GenerateOptions, REPLY_OPTIONS, type ReplyOptions, specsOf } from "../inference/options.ts";
import { BadOption, checkOptions } from "../inference/plan.ts";
import { isDict } from "../runtime/values/kinds.ts";
import { badField } from "./api-error.ts";
import type { Body } from "./body.ts";

const FIELDS = specsOf(REPLY_OPTIONS).flatMap(([option, { fields = [] }]) =>
  fields.map((field) => [field, option] as const),
);

/** Every token is checked against each. */
const MOST_STOPS = 64;
const SEEDS = 2n ** 53n;
const NO_CONSTRAINTS = "chatc doesn't constrain what the model writes";

type Unsupported = [isNeutral: (value: unknown) => boolean, reason: string];

const isUnset = (value: unknown): boolean => value === false || value === 0;
const never = (): boolean => false;

/** Fields that would change the reply. Clients often send them with the value that changes nothing. */
const UNSUPPORTED: Record<string, Unsupported> = {
  n: [(count) => count === 1, "send one request for each reply"],
  response_format: [(format) => fieldsOf(format).type === "text", NO_CONSTRAINTS],
  grammar: [(grammar) => grammar === "", NO_CONSTRAINTS],
  json_schema: [never, NO_CONSTRAINTS],
  structured_outputs: [never, NO_CONSTRAINTS],
  echo: [isUnset, "replies hold only new text"],
  modalities: [(kinds) => Array.isArray(kinds) && kinds.every((kind) => kind === "text"), "replies are text"],
  audio: [never, "replies are text"],
  web_search_options: [never, "use tools"],
};

export const OPTION_FIELDS: string[] = [...FIELDS.map(([field]) => field), ...Object.keys(UNSUPPORTED)];

const unboxed = (value: unknown): unknown => (value instanceof Number ? Number(value) : value);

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
  return typeof value === "bigint" && option === "seed" ? Number(value % SEEDS) : value;
}

/** The field that a client knows an option by. */
export function fieldOf({ option }: BadOption): string {
  return FIELDS.findLast(([, name]) => name === option)?.[0] ?? option;
}

export function readOptions(body: Body): GenerateOptions {
  for (const [field, [isNeutral, reason]] of Object.entries(UNSUPPORTED)) {
    if (body[field] != null && !isNeutral(unboxed(body[field])))
      badField(field, `is not supported: ${reason}`, "unsupported");
  }
  if (Array.isArray(body.stop) && body.stop.length > MOST_STOPS)
    badField("stop", `takes at most ${MOST_STOPS} strings`);
  const options: Record<string, unknown> = {};
  for (const [field, option] of FIELDS) {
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
