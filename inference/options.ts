import { inspect } from "node:util";
import type { Config } from "./config.ts";
import type { Sampling } from "./sampling/distribution.ts";
import { CONTROL_MODES, type ControlTokens } from "./tokenizer/guard.ts";

/** An option that is left out comes from the model's generation_config.json. */
export interface GenerateOptions {
  /** Without a limit, a reply may fill the context window. */
  maxNewTokens?: number;
  /** 0 always takes the likeliest token. */
  temperature?: number;
  /** Samples among this many of the likeliest tokens; 0 for all. */
  topK?: number;
  /** Samples among the fewest tokens whose probabilities reach this sum. */
  topP?: number;
  /** Drops tokens less likely than this fraction of the likeliest. */
  minP?: number;
  /** Above 1, makes the tokens of the prompt and of the reply so far less likely. */
  repetitionPenalty?: number;
  /** The same seed, request and options give the same reply. */
  seed?: number;
  /** The reply ends before the first of these strings. */
  stop?: string | readonly string[];
  /** What becomes of control tokens in request data. The default is "escape": they are plain text. */
  controlTokens?: ControlTokens;
  /** Aborting rejects the call with the signal's reason. */
  signal?: AbortSignal;
}

type Choices = Omit<GenerateOptions, "signal">;

export interface Defaults {
  sample: boolean;
  choices: Choices;
}

export interface Plan {
  sampling: Sampling;
  seed: number | undefined;
  maxNewTokens: number;
  stop: readonly string[];
  controlTokens: ControlTokens;
}

interface Rule {
  /** The option's name in generation_config.json. */
  key?: string;
  expected: string;
  allows(value: unknown): boolean;
}

const finite = (value: unknown): value is number => Number.isFinite(value);
const whole = (value: unknown): value is number => Number.isSafeInteger(value);
const FRACTION: Rule = { expected: "a number from 0 to 1", allows: (p) => finite(p) && p >= 0 && p <= 1 };

const RULES: Record<keyof Choices, Rule> = {
  maxNewTokens: { key: "max_new_tokens", expected: "a whole number, 1 or more", allows: (n) => whole(n) && n >= 1 },
  temperature: { key: "temperature", expected: "a number, 0 or more", allows: (t) => finite(t) && t >= 0 },
  topK: { key: "top_k", expected: "a whole number, 0 or more", allows: (k) => whole(k) && k >= 0 },
  topP: { key: "top_p", ...FRACTION },
  minP: { key: "min_p", ...FRACTION },
  repetitionPenalty: { key: "repetition_penalty", expected: "a positive number", allows: (r) => finite(r) && r > 0 },
  seed: { expected: "a whole number", allows: whole },
  stop: {
    key: "stop_strings",
    expected: "a non-empty string or a list of them",
    allows: (stop) => [stop].flat().every((text) => typeof text === "string" && text !== ""),
  },
  controlTokens: {
    expected: `one of ${CONTROL_MODES.join(", ")}`,
    allows: (mode) => CONTROL_MODES.includes(mode as ControlTokens),
  },
};

/** What transformers assumes when generation_config.json leaves a key out. */
const NEUTRAL = { temperature: 1, topK: 50, topP: 1, minP: 0, repetitionPenalty: 1 };

export function readDefaults(generation: Config): Defaults {
  const choices: Record<string, unknown> = {};
  for (const [name, { key, expected, allows }] of Object.entries(RULES)) {
    if (!key || !generation.has(key)) continue;
    // Configs written for vLLM turn top-k off with -1.
    choices[name] = key === "top_k" && generation.get(key) === -1 ? 0 : generation.get(key);
    if (!allows(choices[name])) throw generation.invalid(key, expected);
  }
  return { sample: Boolean(generation.get("do_sample")), choices };
}

function checkChoices(options: GenerateOptions): Choices {
  const given = Object.entries(options).filter(([name, value]) => name !== "signal" && value != null);
  for (const [name, value] of given) {
    if (!Object.hasOwn(RULES, name)) {
      throw new Error(`Unknown option ${name}. The options are ${Object.keys(RULES).join(", ")} and signal.`);
    }
    const { expected, allows } = RULES[name as keyof Choices];
    if (!allows(value)) throw new Error(`${name} must be ${expected}, not ${inspect(value)}`);
  }
  return Object.fromEntries(given);
}

export function planReply(options: GenerateOptions, defaults: Defaults): Plan {
  const given = checkChoices(options);
  const { maxNewTokens, seed, stop, controlTokens, ...sampling } = { ...NEUTRAL, ...defaults.choices, ...given };
  // An option that only sampling reads asks for sampling.
  const sample = defaults.sample || (given.temperature ?? given.topK ?? given.topP ?? given.minP) !== undefined;
  return {
    sampling: sample ? sampling : { ...sampling, temperature: 0 },
    seed,
    maxNewTokens: maxNewTokens ?? Number.POSITIVE_INFINITY,
    stop: [stop ?? []].flat(),
    controlTokens: controlTokens ?? "escape",
  };
}
