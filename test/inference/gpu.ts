// Tests on WebGPU. A software driver such as Mesa's lavapipe will do, and most of its time goes to compiling shaders.
import { test } from "uvu";
import { testIf } from "../support/needs.ts";
import { fixture, runnerOf } from "./support.ts";

export const gpuTest = testIf(process.env.VK_ICD_FILENAMES, "a Vulkan driver named in VK_ICD_FILENAMES");
export const PAGED = { device: "webgpu", cache: "paged", dtype: "fp16", cacheBytes: 1e6 };

// Waking lavapipe's threads costs more than a tiny model's shader does.
process.env.LP_NUM_THREADS = "0";

// ONNX Runtime drops the device and its compiled shaders with the last session, so one stays open throughout.
if (process.env.VK_ICD_FILENAMES) {
  const keeper = await runnerOf(fixture("llama"), PAGED);
  test.after(() => keeper.release());
}
