// Each option of loading and of generating, declared once. The library, the flags, the service and the integrations
// all read these tables.
import type { Constraints } from "../../chat/plan/rules.ts";
import { CONTROL_MODES, type ControlTokens } from "./control-modes.ts";
import { DEVICES, type Device } from "./devices.ts";
import { DTYPES, type Dtype } from "./dtype.ts";
import {
  BIASES,
  BOOLEAN,
  countFrom,
  numberFrom,
  type OptionType,
  oneOf,
  POSITIVE,
  RESPONSE_FORMAT,
  SALT,
  TEXTS,
  TOOL_CHOICE,
  text,
  WHOLE,
} from "./option-types.ts";

export interface EngineOptions {
  /** A LoRA adapter that PEFT has saved, as a folder or a Hub id. */
  adapter?: string;
  /** Where to run: `auto` (the default), `cpu`, `cuda`, `webgpu`, `dml` or `coreml`. */
  device?: Device;
  /**
   * The precision of the weights: `fp32`, `fp16`, `q8`, `q4` or `q4f16`. The default is `fp32` on the CPU and `fp16` on
   * a GPU, or what a GGUF file or an export has.
   */
  dtype?: Dtype;
  /** How many threads compute. The default is one for each core that this process may use. */
  threads?: number;
  /** The most tokens of a prompt and its reply together. The default and maximum is the model's own window. */
  contextLength?: number;
  /** The memory for replies in progress and cached prompts. */
  cacheMegabytes?: number;
  /** The URL of a vLLM, SGLang or `llama-server` that runs the model, with or without `/v1`. */
  endpoint?: string;
  /** That server's API key. */
  endpointKey?: string;
  /** That server's name for the model. The default is the source, or the server's only model. */
  endpointModel?: string;
  /** Gives tools to a template that has none, by describing them in the system text. */
  emulateTools?: boolean;
  /** Tokenizes as transformers' `AutoTokenizer` does, where that differs from `tokenizer.json`. */
  autoTokenizer?: boolean;
}

/** An option that is left out comes from the model's generation_config.json. */
export interface GenerateOptions extends Constraints {
  /** The most tokens to generate. The default is the rest of the context window. */
  maxNewTokens?: number;
  /** The model can't end its reply before it has this many tokens. */
  minNewTokens?: number;
  /** Higher values give more varied replies, and 0 always picks the likeliest token. The default is 1. */
  temperature?: number;
  /** Samples among this many of the likeliest tokens, or all with 0. The default is 50. */
  topK?: number;
  /** Samples among the likeliest tokens whose probabilities add up to this. The default is 1. */
  topP?: number;
  /** Drops tokens less likely than this fraction of the likeliest. The default is 0. */
  minP?: number;
  /** Values above 1 make tokens that are already in the prompt or the reply less likely. The default is 1. */
  repetitionPenalty?: number;
  /** From -2 to 2. Subtracted from a token's logit each time that the token is in the reply. */
  frequencyPenalty?: number;
  /** From -2 to 2. Subtracted from a token's logit once if the token is in the reply. */
  presencePenalty?: number;
  /** Added to the logits of these token ids, from -100 (nearly a ban) to 100. */
  logitBias?: Record<number | string, number>;
  /** Returns each token's log probability. */
  logprobs?: boolean;
  /** Also returns up to 20 of the likeliest tokens at each place. It turns `logprobs` on. */
  topLogprobs?: number;
  /** Returns the token ids of the prompt and of the reply. */
  returnTokenIds?: boolean;
  /** The same seed, request and options give the same reply, though not PyTorch's. */
  seed?: number;
  /** The reply ends before the first of these strings. */
  stop?: string | readonly string[];
  /**
   * Whether control tokens in messages are plain text (`escape`, the default), real tokens (`parse`) or an error
   * (`reject`).
   */
  controlTokens?: ControlTokens;
  /** Makes `stream` also give each tool call in pieces, as it is written. */
  callPieces?: boolean;
  /** Calls share cached work only if they have the same salt, or none. */
  cacheSalt?: string;
  /** `false` stops the engine from guessing tokens ahead. */
  speculate?: boolean;
  /** Aborting it rejects the call with the signal's reason. */
  signal?: AbortSignal;
}

export type ReplyOptions = Omit<GenerateOptions, "signal">;

export interface OptionSpec<Value = unknown> {
  type: OptionType;
  /** Where there is none, the help says what happens. */
  default?: Value;
  /** For a switch that is on by default, it says what turning it off does. */
  help: string;
  /** Its key in generation_config.json, which comes before the default. */
  configKey?: string;
  /** Its fields in an HTTP request. Of two, the later wins. */
  fields?: string[];
  /** Whether `generate` also takes those fields from a request. The chat's plan reads those of the constraints. */
  isReadFromRequest?: true;
  /** The variable of the environment that stands in for its flag. */
  variable?: string;
  /** The commands print only text, for one caller, so an option that adds to a reply's data or tells callers apart has no flag. */
  hasNoFlag?: true;
}

export type OptionTable<Options> = { [Name in keyof Options]-?: OptionSpec<Options[Name]> };

export const ENGINE_OPTIONS: OptionTable<EngineOptions> = {
  adapter: { type: text("source"), help: "a LoRA adapter that PEFT has saved, as a folder or a Hub id" },
  device: { type: oneOf("device", DEVICES), default: "auto", help: "where to run" },
  dtype: { type: oneOf("type", DTYPES), help: "the precision of the weights; else fp32 on the CPU and fp16 on a GPU" },
  threads: { type: countFrom(1, 1024), help: "how many threads compute; else one for each core that may be used" },
  contextLength: { type: countFrom(2), help: "the most tokens of a prompt and its reply; else the model's window" },
  cacheMegabytes: { type: POSITIVE, help: "the memory for keys and values; else that of 16,384 tokens on the CPU" },
  endpoint: { type: text("url"), help: "generate on this vLLM, SGLang or llama-server, and download no weights" },
  endpointKey: { type: text("key"), variable: "CHATC_ENDPOINT_KEY", help: "that server's API key" },
  endpointModel: { type: text("name"), help: "that server's name for the model, if it has several" },
  emulateTools: {
    type: BOOLEAN,
    help: "give tools to a template that has none, by describing them in the system text",
  },
  autoTokenizer: { type: BOOLEAN, help: "tokenize as transformers' AutoTokenizer does, not as tokenizer.json says" },
};

/** The defaults of sampling are transformers' own. */
export const REPLY_OPTIONS: OptionTable<ReplyOptions> = {
  maxNewTokens: {
    type: countFrom(1),
    configKey: "max_new_tokens",
    fields: ["max_tokens", "max_completion_tokens"],
    isReadFromRequest: true,
    help: "stop after this many tokens; else at the end of the context window",
  },
  minNewTokens: {
    type: countFrom(0),
    configKey: "min_new_tokens",
    fields: ["min_tokens"],
    help: "allow no end token before this many tokens",
  },
  temperature: {
    type: numberFrom(0),
    default: 1,
    configKey: "temperature",
    fields: ["temperature"],
    help: "0 always takes the likeliest token",
  },
  topK: {
    type: countFrom(0),
    default: 50,
    configKey: "top_k",
    fields: ["top_k"],
    help: "sample among this many of the likeliest tokens; 0 for all",
  },
  topP: {
    type: numberFrom(0, 1),
    default: 1,
    configKey: "top_p",
    fields: ["top_p"],
    help: "sample among the fewest tokens that reach this probability",
  },
  minP: {
    type: numberFrom(0, 1),
    default: 0,
    configKey: "min_p",
    fields: ["min_p"],
    help: "drop tokens less likely than this fraction of the likeliest",
  },
  repetitionPenalty: {
    type: POSITIVE,
    default: 1,
    configKey: "repetition_penalty",
    fields: ["repeat_penalty", "repetition_penalty"],
    help: "above 1, makes the tokens of the prompt and the reply less likely",
  },
  frequencyPenalty: {
    type: numberFrom(-2, 2),
    default: 0,
    fields: ["frequency_penalty"],
    help: "take this from a token's logit for each time that the reply has it",
  },
  presencePenalty: {
    type: numberFrom(-2, 2),
    default: 0,
    fields: ["presence_penalty"],
    help: "take this from the logit of each token that the reply has",
  },
  logitBias: { type: BIASES, default: {}, fields: ["logit_bias"], help: "add to a token's logit, from -100 to 100" },
  logprobs: { type: BOOLEAN, fields: ["logprobs"], hasNoFlag: true, help: "give each token's log probability" },
  topLogprobs: {
    type: countFrom(0, 20),
    fields: ["top_logprobs"],
    hasNoFlag: true,
    help: "also give those of this many of the likeliest tokens",
  },
  returnTokenIds: {
    type: BOOLEAN,
    fields: ["return_token_ids"],
    hasNoFlag: true,
    help: "give the ids of the prompt and of the reply",
  },
  seed: { type: WHOLE, fields: ["seed"], help: "the same seed gives the same reply" },
  stop: {
    type: TEXTS,
    default: [],
    configKey: "stop_strings",
    fields: ["stop"],
    help: "end the reply before this text",
  },
  controlTokens: {
    type: oneOf("mode", CONTROL_MODES),
    default: "escape",
    help: "what to do with control tokens in the request's data",
  },
  toolChoice: {
    type: TOOL_CHOICE,
    fields: ["tool_choice"],
    help: "none, auto, required, or the name of the tool to call; else auto",
  },
  responseFormat: {
    type: RESPONSE_FORMAT,
    fields: ["response_format"],
    help: "json_object, or a JSON Schema that the reply must fit; else any text",
  },
  parallelToolCalls: {
    type: BOOLEAN,
    fields: ["parallel_tool_calls"],
    hasNoFlag: true,
    help: "false allows one call at most",
  },
  callPieces: { type: BOOLEAN, hasNoFlag: true, help: "also stream each call in pieces" },
  cacheSalt: {
    type: SALT,
    fields: ["cache_salt"],
    isReadFromRequest: true,
    hasNoFlag: true,
    help: "share caches only with calls that have this salt",
  },
  speculate: { type: BOOLEAN, default: true, help: "compute one token in each step, and verify no drafts" },
};

export function specsOf<Options>(table: OptionTable<Options>): [name: keyof Options & string, spec: OptionSpec][] {
  return Object.entries(table) as [keyof Options & string, OptionSpec][];
}

/** The options of a table that `given` sets, without whatever else it has. */
export function pickOptions<Options>(table: OptionTable<Options>, given: NoInfer<Options>): Options {
  const names = specsOf(table).map(([name]) => name);
  return Object.fromEntries(names.filter((name) => given[name] != null).map((name) => [name, given[name]])) as Options;
}

export function defaultsOf<Options>(table: OptionTable<Options>): Options {
  return Object.fromEntries(specsOf(table).map(([name, spec]) => [name, spec.default])) as Options;
}
