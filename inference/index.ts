export type { Progress } from "../sources/files.ts";
export { ModelError } from "../workers/model-error.ts";
export { loadModel, type ModelOptions } from "./model/load.ts";
export type { ChatModel, Reply, ReplyEvent } from "./model/model.ts";
export type { TokenLogprob } from "./model/token-logprobs.ts";
export type { Device } from "./options/devices.ts";
export type { Dtype } from "./options/dtype.ts";
export type { GenerateOptions } from "./options/options.ts";
export type {
  Batch,
  ChatTokenizer,
  Encoding,
} from "./tokenizer/chat-tokenizer.ts";
export type { BatchOptions, EncodeOptions, ExtendOptions } from "./tokenizer/encode-options.ts";
export type { FitOptions, Fitted } from "./tokenizer/fit.ts";
export type { TokenizerOptions } from "./tokenizer/from-files.ts";
export { loadTokenizer } from "./tokenizer/tokenizer.ts";
