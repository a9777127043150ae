import { type InferenceSession, Tensor } from "onnxruntime-node";
import { Graph } from "../../onnx/graph.ts";
import { createSession } from "./session.ts";
import { type Feeds, integerList, rowsOf } from "./tensors.ts";

const feedsOf = (prefix: string, tensors: Tensor[]): Feeds =>
  Object.fromEntries(tensors.map((tensor, index) => [`${prefix}.${index}`, tensor]));

function joinedOnCpu(parts: Tensor[]): Tensor {
  const { size, dims } = parts[0];
  const values = new Float32Array(parts.length * size);
  for (const [row, { data }] of parts.entries()) values.set(data as Float32Array, row * size);
  return new Tensor(values, dims.with(0, parts.length));
}

/**
 * Parts and joins lists of float32 tensors along their first axis. JavaScript can't read those in WebGPU's memory, so
 * there a small graph does it. All lists must have the same shapes past that axis.
 */
export class Stacker {
  readonly #sessions = new Map<string, InferenceSession>();

  async row(tensors: Tensor[], row: number): Promise<Tensor[]> {
    if (tensors[0].location === "cpu") {
      return tensors.map((tensor) => new Tensor(rowsOf(tensor)[row].slice(), tensor.dims.with(0, 1)));
    }
    return this.#onGpu("Gather", tensors, { row: integerList([row]) });
  }

  /** Each of `rows` is one sequence's tensors. A single one is given back as it is. */
  async joined(rows: Tensor[][]): Promise<Tensor[]> {
    if (rows.length === 1) return rows[0];
    if (rows.every(([tensor]) => tensor.location === "cpu")) {
      return rows[0].map((_, index) => joinedOnCpu(rows.map((row) => row[index])));
    }
    const halves = [rows.slice(0, rows.length >> 1), rows.slice(rows.length >> 1)];
    const parts = [await this.joined(halves[0]), await this.joined(halves[1])];
    const whole = await this.#onGpu("Concat", parts[0], feedsOf("second", parts[1]));
    for (const tensor of parts.filter((_, half) => halves[half].length > 1).flat()) tensor.dispose();
    return whole;
  }

  async release(): Promise<void> {
    for (const session of this.#sessions.values()) await session.release();
  }

  async #onGpu(operator: "Gather" | "Concat", tensors: Tensor[], others: Feeds): Promise<Tensor[]> {
    const results = tensors.map((_, index) => `result.${index}`);
    let session = this.#sessions.get(operator);
    if (!session) {
      const graph = new Graph();
      const row = operator === "Gather" ? graph.input("row", "int32", [1]) : undefined;
      for (const [index, { dims }] of tensors.entries()) {
        const input = (name: string): string => graph.input(`${name}.${index}`, "float32", [name, ...dims.slice(1)]);
        const result = graph.output(results[index], "float32");
        graph.node(operator, [input("first"), row ?? input("second")], [result], { axis: 0 });
      }
      session = await createSession(graph.encode(), { device: "webgpu", threads: 1, residentOutputs: results });
      this.#sessions.set(operator, session);
    }
    const outputs = await session.run({ ...feedsOf("first", tensors), ...others });
    return results.map((name) => outputs[name]);
  }
}
