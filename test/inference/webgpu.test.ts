import { test } from "uvu";
import * as assert from "uvu/assert";
import { loadModel } from "../../inference/index.ts";
import { testIf } from "../support/needs.ts";
import { errorFromPyTorch, FAMILIES, fixture, gapFromPyTorch, graphOf, recorded } from "./support.ts";

// A software driver such as Mesa's lavapipe will do.
const gpuTest = testIf(process.env.VK_ICD_FILENAMES, "a Vulkan driver named in VK_ICD_FILENAMES");

for (const family of FAMILIES) {
  gpuTest(`${family} matches PyTorch's logits on WebGPU`, async () => {
    const gap = await gapFromPyTorch(await graphOf(fixture(family)), family, "webgpu");
    assert.ok(gap < 1e-3, `off by ${gap}`);
  });
}

for (const [dtype, tolerance] of Object.entries({ q8: 0.06, q4: 0.5 })) {
  gpuTest(`${dtype} stays near PyTorch on WebGPU`, async () => {
    const error = await errorFromPyTorch(await graphOf(fixture("qwen3"), dtype), "qwen3", "webgpu");
    assert.ok(error < tolerance, `a relative error of ${error}`);
  });
}

for (const [name, dtype] of [
  ["smollm2", "fp32"],
  ["smollm2", "fp16"],
  ["exported", "fp32"],
  ["exported", "fp16"],
]) {
  gpuTest(`${name} in ${dtype} replies on WebGPU as on the CPU`, async () => {
    const { messages, text } = recorded("smollm2", "expected.json").chat;
    const model = await loadModel(fixture(name), { device: "webgpu", dtype });
    assert.is(model.device, "webgpu");
    for (const turn of ["first", "cached"]) {
      assert.is((await model.generate({ messages }, { maxNewTokens: 24 })).message.content, text, turn);
    }
    await model.dispose();
  });
}

test.run();
