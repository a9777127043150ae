import type { DataFile } from "../onnx/data-file.ts";
import { Graph } from "../onnx/graph.ts";
import type { Dtype, Precision } from "../options/dtype.ts";
import { mapPieces, stack, type Tensor, type TensorSource } from "../weights/tensor-source.ts";
import { type Matrix, WeightStore } from "../weights/weight-store.ts";
import type { Architecture } from "./architecture.ts";
import { type CacheDesign, type CacheWiring, rmsNorm, type Site } from "./attention/cache-design.ts";
import { IMAGE_INPUTS } from "./image-inputs.ts";
import { type Rope, ropeTable } from "./rope.ts";

/** A model's weights, and the data file that has them, or is to get them, at one precision. */
export interface Weighted {
  architecture: Architecture;
  tensors: TensorSource;
  precision: Precision;
  data: DataFile;
}

/** The residual stream, and its normalized form that the next block reads. */
export interface Stream {
  residual: string;
  normalized: string;
}

/** A linear layer's name in the checkpoint, and its number of outputs. */
export type Projection = [name: string, rows: number];

/**
 * The layers that have weights, from which a family lays out its graph. Matrices keep PyTorch's row order, so that they
 * stream from the checkpoint to the data file without being transposed. Only bytewise blocks are.
 */
export class Layers implements Site {
  readonly graph = new Graph();
  readonly model: Architecture;
  readonly tensors: TensorSource;
  readonly store: WeightStore;
  readonly design: CacheDesign;
  readonly cache: CacheWiring;
  readonly dtype: Dtype;
  /** For the matrices whose errors cost the most: those of the vocabulary, and of attention's keys and values. */
  readonly finerDtype: Dtype;
  readonly #embedding: Matrix;
  readonly #rotaryTables = new Map<string, string[]>();
  #tokenRotaryTables: string[] | undefined;

  constructor({ architecture, tensors, precision, data }: Weighted, design: CacheDesign) {
    const { dtype } = precision;
    this.model = architecture;
    this.tensors = tensors;
    this.dtype = dtype;
    this.finerDtype = dtype === "q4" ? "q8" : dtype;
    this.store = new WeightStore(this.graph, data, design, precision);
    this.design = design;
    this.cache = design.wire(this);
    this.#embedding = this.#vocabularyMatrix("model.embed_tokens");
  }

  /** The new tokens' embeddings. */
  embed(): string {
    const { graph } = this;
    const embedded = this.#embedding.pickRows(this.cache.ids);
    return this.design.hasBatchAxis ? graph.apply("Unsqueeze", [embedded, graph.integers(0)]) : embedded;
  }

  /** The output layer. It gives float32. */
  logits(input: string): string {
    const matrix = this.model.tiedEmbeddings ? this.#embedding : this.#vocabularyMatrix("lm_head");
    return this.graph.cast(matrix.multiply(input), "float32");
  }

  /** Reshapes a value to a row of `features` for each token, as the graph's activations have. */
  byToken(value: string, features: number): string {
    return this.graph.reshape(value, ...(this.design.hasBatchAxis ? [1] : []), -1, features);
  }

  /** The rows of the tokens whose logits are wanted. */
  wantedRows(value: string): string {
    return this.graph.apply("Gather", [value, this.cache.wanted], { axis: -2 });
  }

  /** Projections of the same input, stacked into one multiplication. */
  linear(input: string, columns: number, projections: Projection[], biased = false, dtype = this.dtype): string {
    const [[name]] = projections;
    const rows = projections.reduce((sum, [, count]) => sum + count, 0);
    const weights = this.#stack(projections, "weight", [columns]);
    const product = this.store.matrix(name, weights, rows, columns, dtype).multiply(input);
    if (!biased) return product;
    const offsets = this.store.floats(`${name}.bias`, this.#stack(projections, "bias", []), [rows]);
    return this.graph.apply("Add", [product, offsets]);
  }

  normWeight(name: string, size = this.model.hiddenSize): string {
    const { normOffset = 0 } = this.model;
    const pieces = this.tensors.read(`${name}.weight`, [size]);
    return this.store.floats(
      name,
      mapPieces(pieces, (piece) => piece.map((value) => value + normOffset)),
      [size],
    );
  }

  /** An RMS norm along the last axis. */
  norm(input: string, name: string, size?: number): string {
    return rmsNorm(this, input, this.normWeight(name, size));
  }

  addAndNorm(residual: string, update: string, name: string): Stream {
    const stream = { residual: this.graph.name("residual"), normalized: this.graph.name("normalized") };
    this.graph.node(
      "com.microsoft.SkipSimplifiedLayerNormalization",
      [residual, update, this.normWeight(name)],
      [stream.normalized, "", "", stream.residual],
      { epsilon: { float: this.model.normEpsilon } },
    );
    return stream;
  }

  /** An activation times a constant. */
  scaled(input: string, factor: number): string {
    const { graph } = this;
    return factor === 1 ? input : graph.apply("Mul", [input, graph.cast(graph.float(factor), this.design.activation)]);
  }

  /** The cosines, then the sines. Layers that rotate alike get the same array. */
  rotaryTables(rope: Rope): string[] {
    const key = JSON.stringify(rope);
    const { contextLength } = this.model;
    const tables =
      this.#rotaryTables.get(key) ??
      Object.entries({ cosines: Math.cos, sines: Math.sin }).map(([name, wave]) =>
        this.store.floats(`${name}.${this.#rotaryTables.size}`, ropeTable(wave, rope, contextLength), [
          contextLength + (rope.short?.length ?? 0),
          rope.frequencies.length,
        ]),
      );
    this.#rotaryTables.set(key, tables);
    return tables;
  }

  /** The same with a row for each new token, whose pairs are each at a position of their own. All layers share it. */
  tokenRotaryTables(rope: Rope): string[] {
    const { graph } = this;
    const positions = graph.input(IMAGE_INPUTS.pairPositions, "int32", ["tokens", rope.frequencies.length]);
    this.#tokenRotaryTables ??= this.rotaryTables(rope).map((table) =>
      graph.apply("GatherElements", [table, positions]),
    );
    return this.#tokenRotaryTables;
  }

  #stack(projections: Projection[], part: string, rowShape: number[]): Tensor {
    return stack(projections.map(([name, rows]) => this.tensors.read(`${name}.${part}`, [rows, ...rowShape])));
  }

  #vocabularyMatrix(name: string): Matrix {
    const { vocabularySize, hiddenSize } = this.model;
    const weights = this.tensors.read(`${name}.weight`, [vocabularySize, hiddenSize]);
    return this.store.matrix(name, weights, vocabularySize, hiddenSize, this.finerDtype);
  }
}
