import type { DataFile } from "../../onnx/data-file.ts";
import { Graph } from "../../onnx/graph.ts";
import { precisionOf } from "../../options/dtype.ts";
import { chain, mapPieces, type TensorSource } from "../../weights/tensor-source.ts";
import { WeightStore } from "../../weights/weight-store.ts";
import type { Vision } from "./tower.ts";

/** A tower keeps 32-bit floats whatever the text model has: it is the smaller half, and its stream has large outliers. */
export const TOWER_PRECISION = precisionOf("fp32", true);

/** A projection whose bias is left for the next operator, which adds it in the same pass. */
export interface Projected {
  product: string;
  bias: string;
}

/** The stream of a tower, with the last result that is yet to be added to it. */
export interface Stream {
  sum: string;
  pending: Projected;
}

/** How a family names the parts of a block, and what it does to give the attention's result before its projection. */
export interface BlockParts {
  norms: [beforeAttention: string, beforeFeedForward: string];
  attend(normed: string): string;
  attentionOutput: string;
  feedForward: [up: string, down: string];
}

/** What towers are built from. Values have a row for each patch. */
export class TowerLayers {
  readonly graph = new Graph();
  readonly #store: WeightStore;

  constructor(
    readonly vision: Vision,
    readonly textSize: number,
    private readonly tensors: TensorSource,
    data: DataFile,
  ) {
    this.#store = new WeightStore(this.graph, data, { activation: "float32" }, TOWER_PRECISION);
  }

  weight(name: string, shape: number[], offset = 0): string {
    const pieces = this.tensors.read(name, shape);
    const shifted = offset ? mapPieces(pieces, (piece) => piece.map((value) => value + offset)) : pieces;
    return this.#store.floats(name, shifted, shape);
  }

  /** `shape` is the stored one: the outputs, and then the axes that an input's row runs over. */
  multiply(module: string, input: string, shape: number[]): string {
    const columns = shape.slice(1).reduce((all, size) => all * size);
    const pieces = this.tensors.read(`${module}.weight`, shape);
    return this.#store.matrix(module, pieces, shape[0], columns, TOWER_PRECISION.dtype).multiply(input);
  }

  project(module: string, input: string, shape: number[]): Projected {
    return { product: this.multiply(module, input, shape), bias: this.biases([module], shape[0]) };
  }

  /** Those of several modules of one size, end to end. */
  biases(modules: string[], size: number): string {
    const pieces = chain(modules.map((module) => this.tensors.read(`${module}.bias`, [size])));
    return this.#store.floats(`${modules[0]}.bias`, pieces, [modules.length * size]);
  }

  withBias({ product, bias }: Projected): string {
    return this.graph.apply("Add", [product, bias]);
  }

  gelu({ product, bias }: Projected, usesTanh: boolean): string {
    return this.graph.apply(`com.microsoft.${usesTanh ? "FastGelu" : "BiasGelu"}`, [product, bias]);
  }

  /** `kernel` is the shape of a patch in the stored convolution. */
  embed(module: string, kernel: number[], positions: string): Stream {
    const patches = this.graph.input("patches", "float32", ["patches", kernel.reduce((all, size) => all * size)]);
    return { sum: positions, pending: this.project(module, patches, [this.vision.hiddenSize, ...kernel]) };
  }

  total({ sum, pending }: Stream): string {
    return this.graph.apply("Add", [sum, this.withBias(pending)]);
  }

  norm(module: string, input: string, size: number): string {
    const epsilon = { float: this.vision.normEpsilon };
    return this.graph.apply("LayerNormalization", [input, ...this.#normWeights(module, size)], { epsilon });
  }

  /** Adds what is pending to the stream, and normalizes that. */
  addAndNorm(module: string, { sum, pending }: Stream): { normed: string; sum: string } {
    const { hiddenSize, normEpsilon } = this.vision;
    const result = { normed: this.graph.name("normed"), sum: this.graph.name("sum") };
    this.graph.node(
      "com.microsoft.SkipLayerNormalization",
      [pending.product, sum, ...this.#normWeights(module, hiddenSize), pending.bias],
      [result.normed, "", "", result.sum],
      { epsilon: { float: normEpsilon } },
    );
    return result;
  }

  /** Every patch attends to all. With no mask, the CPU's kernel never holds all the scores at once. */
  attention(queryKeyValue: string[], bias?: string): string {
    const { graph, vision } = this;
    const inputs = queryKeyValue.map((part) => graph.reshape(part, 1, -1, vision.hiddenSize)).concat(bias ?? []);
    const attended = graph.apply("com.microsoft.MultiHeadAttention", inputs, { num_heads: vision.heads });
    return graph.reshape(attended, -1, vision.hiddenSize);
  }

  block(prefix: string, stream: Stream, { norms, attend, attentionOutput, feedForward }: BlockParts): Stream {
    const { hiddenSize, intermediateSize, tanhGelu } = this.vision;
    const first = this.addAndNorm(prefix + norms[0], stream);
    const attended = this.project(prefix + attentionOutput, attend(first.normed), [hiddenSize, hiddenSize]);
    const { normed, sum } = this.addAndNorm(prefix + norms[1], { sum: first.sum, pending: attended });
    const up = this.gelu(this.project(prefix + feedForward[0], normed, [intermediateSize, hiddenSize]), tanhGelu);
    return { sum, pending: this.project(prefix + feedForward[1], up, [hiddenSize, intermediateSize]) };
  }

  /** SigLIP's tower. Its input `positions` picks each patch's row of the position embeddings. */
  siglip(): string {
    const { hiddenSize, patchSize, side, layerCount } = this.vision;
    const table = this.weight("embeddings.position_embedding.weight", [side ** 2, hiddenSize]);
    const picked = this.graph.apply("Gather", [table, this.graph.input("positions", "int32", ["patches", 1])]);
    const positions = this.graph.reshape(picked, -1, hiddenSize);
    let stream = this.embed("embeddings.patch_embedding", [3, patchSize, patchSize], positions);
    for (let layer = 0; layer < layerCount; layer++) {
      const prefix = `encoder.layers.${layer}.`;
      const modules = ["q", "k", "v"].map((part) => `${prefix}self_attn.${part}_proj`);
      stream = this.block(prefix, stream, {
        norms: ["layer_norm1", "layer_norm2"],
        attend: (normed) =>
          this.attention(
            modules.map((module) => this.multiply(module, normed, [hiddenSize, hiddenSize])),
            this.biases(modules, hiddenSize),
          ),
        attentionOutput: "self_attn.out_proj",
        feedForward: ["mlp.fc1", "mlp.fc2"],
      });
    }
    return this.addAndNorm("post_layernorm", stream).normed;
  }

  #normWeights(module: string, size: number): string[] {
    return [this.weight(`${module}.weight`, [size]), this.biases([module], size)];
  }
}
