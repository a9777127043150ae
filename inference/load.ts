import { openFiles } from "../compiler/sources/files.ts";
import { DEVICES, type Device } from "./engine/devices.ts";
import { Engine, requireOnnxRuntime } from "./engine/engine.ts";
import { type ChatModel, createChatModel } from "./model.ts";
import { readSettings } from "./settings.ts";
import { openTokenizer, type TokenizerOptions } from "./tokenizer/tokenizer.ts";
import { DTYPES, type Dtype } from "./weights/dtype.ts";
import { findWeights } from "./weights/weight-files.ts";

export interface ModelOptions extends TokenizerOptions {
  /** Where to run. "auto", the default, takes a GPU that works, else the CPU. */
  device?: Device;
  /** The precision of the weights. The default is "fp32", or the most precise file that an ONNX export has. */
  dtype?: Dtype;
}

function checkChoice(name: string, value: string | undefined, choices: readonly string[]): void {
  if (value !== undefined && !choices.includes(value)) {
    throw new Error(`${name} must be one of ${choices.join(", ")}, not ${JSON.stringify(value)}`);
  }
}

/** Loads a chat model from a folder or by its Hub id. */
export async function loadModel(source: string, options: ModelOptions = {}): Promise<ChatModel> {
  const { device = "auto", dtype } = options;
  checkChoice("device", device, DEVICES);
  checkChoice("dtype", dtype, DTYPES);
  requireOnnxRuntime();

  // All that can be refused from small files comes before the download of the weights.
  const files = await openFiles(source, options);
  const settings = await readSettings(files);
  const fetchWeights = findWeights(files, settings.config, dtype);
  const tokenizer = await openTokenizer(files, options);
  const engine = await Engine.start({ weights: await fetchWeights(), device, headSize: settings.headSize });
  return createChatModel(engine, tokenizer, settings);
}
