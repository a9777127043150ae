export type { Progress } from "../compiler/sources/files.ts";
export type { Device } from "./decoding/devices.ts";
export type { Dtype } from "./dtype.ts";
export { loadModel, type ModelOptions } from "./load.ts";
export type { ChatModel, Reply, ReplyEvent } from "./model.ts";
export type { GenerateOptions } from "./options.ts";
export type { Batch, BatchOptions, ChatTokenizer, EncodeOptions, Encoding } from "./tokens/chat-tokenizer.ts";
export { loadTokenizer, type TokenizerOptions } from "./tokens/tokenizer.ts";
