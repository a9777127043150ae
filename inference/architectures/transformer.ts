import type { DataFile } from "../onnx/data-file.ts";
import { Graph } from "../onnx/graph.ts";
import type { Dtype, Precision } from "../weights/dtype.ts";
import type { TensorSource } from "../weights/tensor-source.ts";
import { type Matrix, WeightStore } from "../weights/weight-store.ts";
import type { Architecture } from "./architecture.ts";
import { type CacheDesign, type CacheWiring, rmsNorm, type Site } from "./attention/cache-design.ts";
import { ropeTable } from "./rope.ts";

/** A model's weights, and the data file that has them, or is to get them, at one precision. */
export interface Weighted {
  architecture: Architecture;
  tensors: TensorSource;
  precision: Precision;
  data: DataFile;
}

/** The residual stream, and its normalized form that the next block reads. */
interface Stream {
  residual: string;
  normalized: string;
}

/** A linear layer's name in the checkpoint, and its number of outputs. */
type Projection = [name: string, rows: number];

/**
 * Lays out a Llama-style decoder. Matrices keep PyTorch's row order, so that they
 * stream from the checkpoint to the data file without being transposed.
 */
export class TransformerBuilder {
  readonly #graph = new Graph();
  readonly #model: Architecture;
  readonly #tensors: TensorSource;
  readonly #dtype: Dtype;
  /** For the matrices whose errors cost the most: those of the vocabulary, and of attention's keys and values. */
  readonly #finerDtype: Dtype;
  readonly #store: WeightStore;
  readonly #design: CacheDesign;

  constructor({ architecture, tensors, precision, data }: Weighted, design: CacheDesign) {
    const { dtype, byteBlockSize } = precision;
    this.#model = architecture;
    this.#tensors = tensors;
    this.#dtype = dtype;
    this.#finerDtype = dtype === "q4" ? "q8" : dtype;
    this.#store = new WeightStore(this.#graph, data, design, byteBlockSize);
    this.#design = design;
  }

  build(): Graph {
    const graph = this.#graph;
    const { windows, tiedEmbeddings } = this.#model;
    const site: Site = { graph, model: this.#model, rotary: this.#rotaryTables() };
    const cache = this.#design.wire(site);
    const embedding = this.#vocabularyMatrix("model.embed_tokens");
    const embedded = embedding.pickRows(cache.ids);
    const residual = this.#design.hasBatchAxis ? graph.apply("Unsqueeze", [embedded, graph.integers(0)]) : embedded;
    const normalized = rmsNorm(site, residual, this.#normWeight("model.layers.0.input_layernorm"));
    let stream: Stream = { residual, normalized };

    for (let layer = 0; layer < windows.length; layer++) {
      const prefix = `model.layers.${layer}`;
      const isLast = layer + 1 === windows.length;
      const nextNorm = isLast ? "model.norm" : `model.layers.${layer + 1}.input_layernorm`;
      // Once the last layer has its keys and values, only the tokens whose logits are wanted matter.
      const needed = (value: string): string =>
        isLast ? graph.apply("Gather", [value, cache.wanted], { axis: -2 }) : value;
      const attended = needed(this.#attention(stream.normalized, layer, cache));
      stream = this.#addAndNorm(needed(stream.residual), attended, `${prefix}.post_attention_layernorm`);
      stream = this.#addAndNorm(stream.residual, this.#mlp(stream.normalized, `${prefix}.mlp`), nextNorm);
    }

    const logits = (tiedEmbeddings ? embedding : this.#vocabularyMatrix("lm_head")).multiply(stream.normalized);
    cache.finish(graph.cast(logits, "float32"));
    return graph;
  }

  #rotaryTables(): string[] {
    const { ropeFrequencies, contextLength } = this.#model;
    return Object.entries({ cosines: Math.cos, sines: Math.sin }).map(([name, wave]) =>
      this.#store.floats(name, ropeTable(wave, ropeFrequencies, contextLength), [
        contextLength,
        ropeFrequencies.length,
      ]),
    );
  }

  #attention(input: string, layer: number, cache: CacheWiring): string {
    const { hiddenSize, heads, headSize, bias, queryKeyNorm } = this.#model;
    const prefix = `model.layers.${layer}.self_attn`;
    const headNorm = (name: string): string => this.#normWeight(`${prefix}.${name}`, headSize);
    const attended = cache.attend({
      layer,
      packed: this.#queryKeyValue(input, prefix),
      norms: queryKeyNorm ? [headNorm("q_norm"), headNorm("k_norm")] : undefined,
    });
    return this.#linear(attended, heads * headSize, [[`${prefix}.o_proj`, hiddenSize]], bias.attentionOutput);
  }

  #queryKeyValue(input: string, prefix: string): string {
    const { hiddenSize, heads, keyValueHeads, headSize, bias } = this.#model;
    const projections: Projection[] = [
      [`${prefix}.q_proj`, heads * headSize],
      [`${prefix}.k_proj`, keyValueHeads * headSize],
      [`${prefix}.v_proj`, keyValueHeads * headSize],
    ];
    const project = (some: Projection[], dtype?: Dtype): string =>
      this.#linear(input, hiddenSize, some, bias.queryKeyValue, dtype);
    if (this.#dtype === this.#finerDtype) return project(projections);
    const parts = [project([projections[0]]), project(projections.slice(1), this.#finerDtype)];
    return this.#graph.apply("Concat", parts, { axis: -1 });
  }

  #mlp(input: string, prefix: string): string {
    const graph = this.#graph;
    const { hiddenSize, intermediateSize, bias } = this.#model;
    const [gate, up] = ["gate_proj", "up_proj"].map((name) =>
      this.#linear(input, hiddenSize, [[`${prefix}.${name}`, intermediateSize]], bias.mlp),
    );
    // x * sigmoid(alpha * x), which at 1 is SiLU.
    const activated = graph.apply("com.microsoft.QuickGelu", [gate], { alpha: { float: 1 } });
    const gated = graph.apply("Mul", [activated, up]);
    return this.#linear(gated, intermediateSize, [[`${prefix}.down_proj`, hiddenSize]], bias.mlp);
  }

  /** Projections of the same input, stacked into one multiplication. */
  #linear(input: string, columns: number, projections: Projection[], biased: boolean, dtype = this.#dtype): string {
    const [[name]] = projections;
    const rows = projections.reduce((sum, [, count]) => sum + count, 0);
    const weights = this.#stack(projections, "weight", [columns]);
    const product = this.#store.matrix(name, weights, rows, columns, dtype).multiply(input);
    if (!biased) return product;
    const offsets = this.#store.floats(`${name}.bias`, this.#stack(projections, "bias", []), [rows]);
    return this.#graph.apply("Add", [product, offsets]);
  }

  *#stack(projections: Projection[], part: string, rowShape: number[]): Generator<Float32Array> {
    for (const [name, rows] of projections) yield* this.#tensors.read(`${name}.${part}`, [rows, ...rowShape]);
  }

  #vocabularyMatrix(name: string): Matrix {
    const { vocabularySize, hiddenSize } = this.#model;
    const weights = this.#tensors.read(`${name}.weight`, [vocabularySize, hiddenSize]);
    return this.#store.matrix(name, weights, vocabularySize, hiddenSize, this.#finerDtype);
  }

  #normWeight(name: string, size = this.#model.hiddenSize): string {
    return this.#store.floats(name, this.#tensors.read(`${name}.weight`, [size]), [size]);
  }

  #addAndNorm(residual: string, update: string, name: string): Stream {
    const stream = { residual: this.#graph.name("residual"), normalized: this.#graph.name("normalized") };
    this.#graph.node(
      "com.microsoft.SkipSimplifiedLayerNormalization",
      [residual, update, this.#normWeight(name)],
      [stream.normalized, "", "", stream.residual],
      { epsilon: { float: this.#model.normEpsilon } },
    );
    return stream;
  }
}
