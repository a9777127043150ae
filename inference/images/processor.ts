// A model's image processor: its settings, and the tokens that it makes of an image. Nothing here touches a pixel.
import { badRequest } from "../../runtime/chat/request.ts";
import { type Files, hasFile, labelOf, readConfig } from "../../sources/files.ts";
import { Config } from "../weights/config.ts";
import { gemma3 } from "./families/gemma3.ts";
import { idefics3 } from "./families/idefics3.ts";
import { qwen3Vl } from "./families/qwen3-vl.ts";
import type { Family } from "./family.ts";
import type { ImageLayout, ProcessorSettings, Size } from "./types.ts";

type FamilyName = ProcessorSettings["family"];

const FAMILIES: Record<FamilyName, Family<ProcessorSettings>> = { idefics3, gemma3, qwen3_vl: qwen3Vl };

/** By `model_type`. */
const MODELS = new Map<unknown, FamilyName>([
  ["idefics3", "idefics3"],
  ["gemma3", "gemma3"],
  ["qwen3_vl", "qwen3_vl"],
  ["qwen3_5", "qwen3_vl"],
  ["qwen3_5_moe", "qwen3_vl"],
]);

const IMAGE_FILE = "preprocessor_config.json";
const PROCESSOR_FILE = "processor_config.json";

async function readSettings(files: Files, family: FamilyName): Promise<ProcessorSettings | undefined> {
  const read = async (name: string): Promise<Config> =>
    new Config((await readConfig(files, name)) ?? {}, labelOf(files, name));
  const processor = await read(PROCESSOR_FILE);
  if (processor.has("image_processor")) return FAMILIES[family].read(processor.section("image_processor"), processor);
  return hasFile(files, IMAGE_FILE) ? FAMILIES[family].read(await read(IMAGE_FILE), processor) : undefined;
}

/**
 * Undefined unless the files hold a processor of a known family. Settings that can't be used are no error until an image
 * comes, since the model still takes text.
 */
export async function readProcessor(files: Files): Promise<ProcessorSettings | undefined> {
  if (!hasFile(files, IMAGE_FILE) && !hasFile(files, PROCESSOR_FILE)) return undefined;
  const config = await readConfig(files, "config.json").catch(() => undefined);
  const family = MODELS.get(config?.model_type);
  if (!family) return undefined;
  try {
    return await readSettings(files, family);
  } catch (error) {
    const none = new Config({}, IMAGE_FILE);
    return { ...FAMILIES[family].read(none, none), refusal: (error as Error).message };
  }
}

export function familyOf({ family, refusal }: ProcessorSettings, field: string): Family<ProcessorSettings> {
  if (refusal) badRequest(`${field} is an image, which this model can't take: ${refusal}`);
  return FAMILIES[family];
}

/** It refuses an image that the processor can't take, by the `field` of a picture. */
export function layoutOf(settings: ProcessorSettings, size: Size & { field?: string }): ImageLayout {
  const { field = "image" } = size;
  return familyOf(settings, field).layout(settings, size, field);
}
