// The fields of a body that say how to generate.
import { fieldsOf } from "../../compiler/probe/prober.ts";
import { type GenerateOptions, planReply } from "../../inference/options.ts";
import { isDict } from "../../runtime/values/kinds.ts";
import { badField } from "./api-error.ts";
import type { Body } from "./body.ts";

/** Of two fields for one option, the later wins. */
const OPTIONS: Record<string, keyof GenerateOptions> = {
  max_tokens: "maxNewTokens",
  max_completion_tokens: "maxNewTokens",
  temperature: "temperature",
  top_k: "topK",
  top_p: "topP",
  min_p: "minP",
  repeat_penalty: "repetitionPenalty",
  repetition_penalty: "repetitionPenalty",
  seed: "seed",
  stop: "stop",
};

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
  logit_bias: [(bias) => isDict(bias) && !Object.keys(fieldsOf(bias)).length, NO_CONSTRAINTS],
  frequency_penalty: [isUnset, "use repetition_penalty"],
  presence_penalty: [isUnset, "use repetition_penalty"],
  logprobs: [isUnset, "replies have no probabilities"],
  top_logprobs: [isUnset, "replies have no probabilities"],
  echo: [isUnset, "replies hold only new text"],
  modalities: [(kinds) => Array.isArray(kinds) && kinds.every((kind) => kind === "text"), "replies are text"],
  audio: [never, "replies are text"],
  web_search_options: [never, "use tools"],
};

export const OPTION_FIELDS: string[] = [...Object.keys(OPTIONS), ...Object.keys(UNSUPPORTED)];

const unboxed = (value: unknown): unknown => (value instanceof Number ? Number(value) : value);

function plainValue(option: keyof GenerateOptions, given: unknown): unknown {
  const value = unboxed(given);
  // llama.cpp's and vLLM's clients turn an option off with -1.
  if (value === -1 && option === "topK") return 0;
  if (value === -1 && (option === "maxNewTokens" || option === "seed")) return undefined;
  return typeof value === "bigint" && option === "seed" ? Number(value % SEEDS) : value;
}

export function readOptions(body: Body): GenerateOptions {
  for (const [field, [isNeutral, reason]] of Object.entries(UNSUPPORTED)) {
    if (body[field] != null && !isNeutral(unboxed(body[field])))
      badField(field, `is not supported: ${reason}`, "unsupported");
  }
  if (Array.isArray(body.stop) && body.stop.length > MOST_STOPS)
    badField("stop", `takes at most ${MOST_STOPS} strings`);
  const options: Record<string, unknown> = {};
  for (const [field, option] of Object.entries(OPTIONS)) {
    const value = plainValue(option, body[field]);
    if (value == null) continue;
    try {
      planReply({ [option]: value }, { sample: false, choices: {} });
    } catch (error) {
      badField(field, (error as Error).message.replace(`${option} `, ""));
    }
    options[option] = value;
  }
  return options;
}
