import type { DataFile } from "../onnx/data-file.ts";
import { Graph } from "../onnx/graph.ts";
import type { Dtype } from "../weights/dtype.ts";
import type { Checkpoint } from "../weights/safetensors.ts";
import { type Matrix, WeightStore } from "../weights/weight-store.ts";
import type { Architecture } from "./architecture.ts";
import { ropeTable } from "./rope.ts";

/** The residual stream, and its normalized form that the next block reads. */
interface Stream {
  residual: string;
  normalized: string;
}

/** A linear layer's name in the checkpoint, and its number of outputs. */
type Projection = [name: string, rows: number];

/**
 * Lays out a Llama-style decoder for one sequence. Activations are [tokens, features], so that matrices
 * keep PyTorch's row order and stream from the checkpoint to the data file without being transposed.
 */
export class TransformerBuilder {
  readonly #graph = new Graph();
  readonly #model: Architecture;
  readonly #checkpoint: Checkpoint;
  readonly #dtype: Dtype;
  /** For the matrices whose errors cost the most: those of the vocabulary, and of attention's keys and values. */
  readonly #finerDtype: Dtype;
  readonly #store: WeightStore;

  constructor(model: Architecture, checkpoint: Checkpoint, dtype: Dtype, data: DataFile) {
    this.#model = model;
    this.#checkpoint = checkpoint;
    this.#dtype = dtype;
    this.#finerDtype = dtype === "q4" ? "q8" : dtype;
    this.#store = new WeightStore(this.#graph, data);
  }

  build(): Graph {
    const graph = this.#graph;
    const { windows, vocabularySize } = this.#model;
    const ids = graph.reshape(graph.input("input_ids", "int64", [1, "sequence_length"]), -1);
    const positions = this.#positionInputs();
    const embedding = this.#vocabularyMatrix("model.embed_tokens");
    const residual = embedding.pickRows(ids);
    let stream: Stream = { residual, normalized: this.#norm(residual, "model.layers.0.input_layernorm") };

    for (let layer = 0; layer < windows.length; layer++) {
      const prefix = `model.layers.${layer}`;
      const nextNorm = layer + 1 < windows.length ? `model.layers.${layer + 1}.input_layernorm` : "model.norm";
      const attended = this.#attention(stream.normalized, layer, positions);
      stream = this.#addAndNorm(stream.residual, attended, `${prefix}.post_attention_layernorm`);
      stream = this.#addAndNorm(stream.residual, this.#mlp(stream.normalized, `${prefix}.mlp`), nextNorm);
    }

    const last = graph.apply("Gather", [stream.normalized, graph.integers(-1)]);
    const logits = (this.#isTied() ? embedding : this.#vocabularyMatrix("lm_head")).multiply(last);
    graph.node("Unsqueeze", [logits, graph.integers(0)], [graph.output("logits", "float32", [1, 1, vocabularySize])]);
    return graph;
  }

  /** As in transformers, an output layer that was trained apart is used even if config.json says that it is tied. */
  #isTied(): boolean {
    const { tiedEmbeddings, vocabularySize, hiddenSize } = this.#model;
    const shape = [vocabularySize, hiddenSize];
    return tiedEmbeddings && !this.#checkpoint.differs("lm_head.weight", "model.embed_tokens.weight", shape);
  }

  /** GroupQueryAttention's last inputs: the last position, the total length, and the rotary tables. */
  #positionInputs(): string[] {
    const graph = this.#graph;
    const { ropeFrequencies, contextLength } = this.#model;
    const mask = graph.input("attention_mask", "int64", [1, "total_sequence_length"]);
    const length = graph.apply("Shape", [mask], { start: 1 });
    const tables = [Math.cos, Math.sin].map((wave) =>
      this.#store.floats(ropeTable(wave, ropeFrequencies, contextLength), [contextLength, ropeFrequencies.length]),
    );
    return [
      graph.cast(graph.apply("Sub", [length, graph.integers(1)]), "int32"),
      graph.cast(graph.apply("Squeeze", [length]), "int32"),
      ...tables,
    ];
  }

  #attention(input: string, layer: number, positions: string[]): string {
    const graph = this.#graph;
    const { hiddenSize, heads, keyValueHeads, headSize, windows, bias } = this.#model;
    const prefix = `model.layers.${layer}.self_attn`;
    const past = ["key", "value"].map((part) =>
      graph.input(`past_key_values.${layer}.${part}`, "float32", [1, keyValueHeads, "past_sequence_length", headSize]),
    );
    const present = ["key", "value"].map((part) =>
      graph.output(`present.${layer}.${part}`, "float32", [1, keyValueHeads, "total_sequence_length", headSize]),
    );
    const attended = graph.name("attended");
    graph.node(
      "com.microsoft.GroupQueryAttention",
      [...this.#queryKeyValue(input, prefix), ...past, ...positions],
      [attended, ...present],
      { num_heads: heads, kv_num_heads: keyValueHeads, do_rotary: 1, local_window_size: windows[layer] ?? -1 },
    );
    const width = heads * headSize;
    const output: Projection = [`${prefix}.o_proj`, hiddenSize];
    return this.#linear(graph.reshape(attended, -1, width), width, [output], bias.attentionOutput);
  }

  #queryKeyValue(input: string, prefix: string): string[] {
    const graph = this.#graph;
    const { hiddenSize, heads, keyValueHeads, headSize, bias, queryKeyNorm } = this.#model;
    const queryWidth = heads * headSize;
    const keyWidth = keyValueHeads * headSize;
    const projections: Projection[] = [
      [`${prefix}.q_proj`, queryWidth],
      [`${prefix}.k_proj`, keyWidth],
      [`${prefix}.v_proj`, keyWidth],
    ];
    const project = (some: Projection[], dtype?: Dtype): string =>
      this.#linear(input, hiddenSize, some, bias.queryKeyValue, dtype);
    const projected =
      this.#dtype === this.#finerDtype
        ? project(projections)
        : graph.apply("Concat", [project([projections[0]]), project(projections.slice(1), this.#finerDtype)], {
            axis: 1,
          });
    const packed = graph.reshape(projected, 1, -1, queryWidth + 2 * keyWidth);
    // The operator takes all three packed in its first input.
    if (!queryKeyNorm) return [packed, "", ""];

    const [query, key, value] = ["query", "key", "value"].map((hint) => graph.name(hint));
    graph.node("Split", [packed, graph.integers(queryWidth, keyWidth, keyWidth)], [query, key, value], { axis: -1 });
    const normEachHead = (part: string, name: string, width: number): string =>
      graph.reshape(this.#norm(graph.reshape(part, -1, headSize), `${prefix}.${name}`, headSize), 1, -1, width);
    return [normEachHead(query, "q_norm", queryWidth), normEachHead(key, "k_norm", keyWidth), value];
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
    const rows = projections.reduce((sum, [, count]) => sum + count, 0);
    const weights = this.#stack(projections, "weight", [columns]);
    const product = this.#store.matrix(weights, rows, columns, dtype).multiply(input);
    if (!biased) return product;
    return this.#graph.apply("Add", [product, this.#store.floats(this.#stack(projections, "bias", []), [rows])]);
  }

  *#stack(projections: Projection[], part: string, rowShape: number[]): Generator<Float32Array> {
    for (const [name, rows] of projections) yield* this.#checkpoint.read(`${name}.${part}`, [rows, ...rowShape]);
  }

  #vocabularyMatrix(name: string): Matrix {
    const { vocabularySize, hiddenSize } = this.#model;
    const weights = this.#checkpoint.read(`${name}.weight`, [vocabularySize, hiddenSize]);
    return this.#store.matrix(weights, vocabularySize, hiddenSize, this.#finerDtype);
  }

  #normWeight(name: string, size: number): string {
    return this.#store.floats(this.#checkpoint.read(`${name}.weight`, [size]), [size]);
  }

  #norm(input: string, name: string, size = this.#model.hiddenSize): string {
    const attributes = { axis: -1, epsilon: { float: this.#model.normEpsilon } };
    return this.#graph.apply("SimplifiedLayerNormalization", [input, this.#normWeight(name, size)], attributes);
  }

  #addAndNorm(residual: string, update: string, name: string): Stream {
    const stream = { residual: this.#graph.name("residual"), normalized: this.#graph.name("normalized") };
    this.#graph.node(
      "com.microsoft.SkipSimplifiedLayerNormalization",
      [residual, update, this.#normWeight(name, this.#model.hiddenSize)],
      [stream.normalized, "", "", stream.residual],
      { epsilon: { float: this.#model.normEpsilon } },
    );
    return stream;
  }
}
