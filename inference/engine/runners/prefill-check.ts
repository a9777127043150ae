// Finds out how many tokens a WebGPU driver can attend to in one run.
import { Tensor } from "onnxruntime-node";
import { Graph } from "../../onnx/graph.ts";
import type { Provider } from "../../options/devices.ts";
import { SAFE_WEBGPU_CHUNK } from "./runner.ts";
import { createSession } from "./session.ts";
import { integerList } from "./tensors.ts";

const HEAD_SIZE = 64;
/** The values lie between -1 and 1. */
const TOLERANCE = 0.01;

let isWebGpuRight: Promise<boolean> | undefined;

/** One head's attention over made-up tokens, which are its queries, keys and values alike. */
async function attendOn(device: Provider, tokens: number): Promise<Float32Array> {
  const shape = [1, tokens, HEAD_SIZE];
  const graph = new Graph();
  const input = graph.input("features", "float32", shape);
  const lengths = ["last", "total"].map((name) => graph.input(name, "int32", [1]));
  const outputs = ["attended", "keys", "values"].map((name) => graph.output(name, "float32"));
  const heads = { num_heads: 1, kv_num_heads: 1 };
  graph.node("com.microsoft.GroupQueryAttention", [input, input, input, "", "", ...lengths], outputs, heads);
  const session = await createSession(graph.encode(), { device, threads: 1 });
  const features = new Tensor(
    Float32Array.from({ length: tokens * HEAD_SIZE }, (_, at) => Math.sin(at * at)),
    shape,
  );
  const feeds = { features, last: integerList([tokens - 1]), total: integerList([tokens]) };
  const { attended } = await session.run(feeds).finally(() => session.release());
  return attended.data as Float32Array;
}

export async function prefillsRightly(device: Provider, tokens: number): Promise<boolean> {
  const [actual, expected] = [await attendOn(device, tokens), await attendOn("cpu", tokens)];
  return expected.every((value, at) => Math.abs(actual[at] - value) <= TOLERANCE);
}

/** `wanted`, unless the device's general shader for attention is wrong. */
export async function checkedChunk(device: Provider, wanted: number): Promise<number> {
  if (device !== "webgpu") return wanted;
  isWebGpuRight ??= prefillsRightly(device, 2 * SAFE_WEBGPU_CHUNK);
  return (await isWebGpuRight) ? wanted : SAFE_WEBGPU_CHUNK;
}
