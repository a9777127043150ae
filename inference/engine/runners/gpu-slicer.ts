import { InferenceSession, type Tensor } from "onnxruntime-node";
import { type Element, Graph } from "../../onnx/graph.ts";
import { integers } from "./tensors.ts";

function createSession(element: Element, rank: number, axis: number): Promise<InferenceSession> {
  const graph = new Graph();
  const shape = (name: string): string[] => Array.from({ length: rank }, (_, index) => `${name}_${index}`);
  const whole = graph.input("whole", element, shape("whole"));
  const range = [graph.integers(0), graph.input("length", "int64", [1]), graph.integers(axis)];
  graph.node("Slice", [whole, ...range], [graph.output("part", element, shape("part"))]);
  return InferenceSession.create(graph.encode(), {
    executionProviders: ["webgpu"],
    preferredOutputLocation: "gpu-buffer",
    intraOpNumThreads: 1,
  });
}

/** Cuts tensors that live in WebGPU's memory. JavaScript can't read them, so a graph of one operator does it. */
export class GpuSlicer {
  readonly #sessions = new Map<string, InferenceSession>();

  async truncated(whole: Tensor, axis: number, length: number): Promise<Tensor> {
    const kind = [whole.type, whole.dims.length, axis].join();
    const session = this.#sessions.get(kind) ?? (await createSession(whole.type as Element, whole.dims.length, axis));
    this.#sessions.set(kind, session);
    return (await session.run({ whole, length: integers("int64", [1], () => length) })).part;
  }

  async release(): Promise<void> {
    for (const session of this.#sessions.values()) await session.release();
  }
}
