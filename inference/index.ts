export type { Progress } from "../compiler/sources/files.ts";
export type { Device } from "./decoding/devices.ts";
export type { Dtype } from "./dtype.ts";
export { loadModel, type ModelOptions } from "./load.ts";
export type { ChatModel, Reply, ReplyEvent } from "./model.ts";
export type { GenerateOptions } from "./options.ts";
