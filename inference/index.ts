export type { Progress } from "../compiler/sources/files.ts";
export type { Device } from "./engine/devices.ts";
export { loadModel, type ModelOptions } from "./load.ts";
export type { ChatModel, Reply, ReplyEvent } from "./model.ts";
export type { GenerateOptions } from "./options.ts";
export type { Batch, BatchOptions, ChatTokenizer, EncodeOptions, Encoding } from "./tokenizer/chat-tokenizer.ts";
export { loadTokenizer, type TokenizerOptions } from "./tokenizer/tokenizer.ts";
export type { Dtype } from "./weights/dtype.ts";
