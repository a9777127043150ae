// From a call's options and a model's config to what one reply is to be.
import type { Constraints } from "../../chat/plan/rules.ts";
import type { ControlTokens } from "../options/control-modes.ts";
import { describeValue } from "../options/describe-value.ts";
import type { OptionType } from "../options/option-types.ts";
import {
  defaultsOf,
  type GenerateOptions,
  type OptionTable,
  pickOptions,
  REPLY_OPTIONS,
  type ReplyOptions,
  specsOf,
} from "../options/options.ts";
import type { BannedTokens } from "../sampling/bans.ts";
import type { Sampling } from "../sampling/distribution.ts";
import type { Config } from "../weights/config.ts";

export interface Defaults {
  sample: boolean;
  choices: ReplyOptions;
  banned?: BannedTokens;
}

export interface SamplingPlan {
  sampling: Sampling;
  seed: number | undefined;
  maxNewTokens: number;
  minNewTokens: number | undefined;
  banned: BannedTokens | undefined;
  speculate: boolean | undefined;
  /** Undefined for no log probabilities at all. */
  topLogprobs: number | undefined;
  returnTokenIds: boolean | undefined;
  stop: readonly string[];
  controlTokens: ControlTokens;
  constraints: Constraints;
  callPieces: boolean;
  cacheSalt: string | undefined;
}

/** Options of which those that have a default are filled in. */
type Chosen = ReplyOptions & Sampling & Pick<SamplingPlan, "stop" | "controlTokens">;

/** An option whose value can't be used. */
export class BadOption extends Error {
  readonly option: string;
  readonly reason: string;

  constructor(option: string, reason: string) {
    super(`${option} ${reason}`);
    this.option = option;
    this.reason = reason;
  }
}

export function mustBe({ expected }: OptionType, value: unknown): string {
  return `must be ${expected}, not ${describeValue(value)}`;
}

export function checkOptions<Options>(table: OptionTable<Options>, options: NoInfer<Options>): Options {
  const given = pickOptions(table, options);
  for (const [name, { type }] of specsOf(table)) {
    const value = given[name];
    if (value !== undefined && !type.allows(value)) throw new BadOption(name, mustBe(type, value));
  }
  return given;
}

export function readDefaults(generation: Config): Defaults {
  const choices: Record<string, unknown> = {};
  for (const [name, { configKey: key, type }] of specsOf(REPLY_OPTIONS)) {
    if (!key || !generation.has(key)) continue;
    // Configs written for vLLM turn top-k off with -1.
    choices[name] = key === "top_k" && generation.get(key) === -1 ? 0 : generation.get(key);
    if (!type.allows(choices[name])) throw generation.invalid(key, type.expected);
  }
  return { sample: Boolean(generation.get("do_sample")), choices };
}

export function planSampling(options: GenerateOptions, defaults: Defaults): SamplingPlan {
  for (const [name, value] of Object.entries(options)) {
    if (value == null || name === "signal" || Object.hasOwn(REPLY_OPTIONS, name)) continue;
    throw new Error(`Unknown option ${name}. The options are ${Object.keys(REPLY_OPTIONS).join(", ")} and signal.`);
  }
  const given = checkOptions(REPLY_OPTIONS, options);
  const chosen = { ...defaultsOf(REPLY_OPTIONS), ...defaults.choices, ...given } as Chosen;
  const { toolChoice, responseFormat, parallelToolCalls, callPieces = false, cacheSalt, ...others } = chosen;
  const { minNewTokens, speculate, returnTokenIds, ...free } = others;
  const { maxNewTokens, seed, stop, controlTokens, topLogprobs = 0, logprobs = topLogprobs > 0, ...sampling } = free;
  // An option that only sampling reads asks for sampling.
  const sample = defaults.sample || (given.temperature ?? given.topK ?? given.topP ?? given.minP) !== undefined;
  return {
    sampling: sample ? sampling : { ...sampling, temperature: 0 },
    seed,
    maxNewTokens: maxNewTokens ?? Number.POSITIVE_INFINITY,
    minNewTokens,
    banned: defaults.banned,
    speculate,
    topLogprobs: logprobs ? topLogprobs : undefined,
    returnTokenIds,
    stop: [stop].flat().filter(Boolean),
    controlTokens,
    constraints: { toolChoice, responseFormat, parallelToolCalls },
    callPieces,
    cacheSalt,
  };
}
