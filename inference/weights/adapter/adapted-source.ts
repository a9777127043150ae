import { ModelError } from "../../../workers/model-error.ts";
import { Checkpoint } from "../safetensors.ts";
import { EMBEDDING, HEAD } from "../tensor-names.ts";
import { areEqual, type Tensor, type TensorSource } from "../tensor-source.ts";
import { type Change, changesIn, type Half } from "./adapter-tensors.ts";
import { type Adapter, valueFor } from "./lora-config.ts";
import { addProduct, editRows, type Rows, setColumnLengths, setRowLengths, transposed } from "./merge.ts";

type Shape = readonly number[];

/** A model's weights with an adapter merged into them as they are read. */
export class AdaptedSource implements TensorSource {
  readonly #base: TensorSource;
  readonly #isTied: boolean;
  readonly #adapter: Adapter;
  readonly #tensors: Checkpoint;
  readonly #changes: Map<string, Change>;
  readonly #unread: Set<string>;

  /** `isTied` says that the base's output layer is its embedding. */
  constructor(base: TensorSource, isTied: boolean, adapter: Adapter, half: Half = "text") {
    this.#base = base;
    this.#isTied = isTied;
    this.#adapter = adapter;
    this.#tensors = new Checkpoint([adapter.file]);
    this.#changes = changesIn(this.#tensors.names(), adapter.lora, half);
    this.#unread = new Set(this.#changes.keys());
    if (half === "text" && !this.#unread.size)
      throw new ModelError("corrupt", `${adapter.file} has no tensors for a text model`);
  }

  /** Whether the adapter gives the embedding and the output layer different values. */
  untiesEmbedding(shape: Shape): boolean {
    const isChanged = [EMBEDDING, HEAD].some((name) => this.#changes.has(name));
    return isChanged && !areEqual(this.read(EMBEDDING, shape), this.read(HEAD, shape));
  }

  has(name: string): boolean {
    return this.#base.has(name);
  }

  read(name: string, shape: Shape): Tensor {
    this.#unread.delete(name);
    const stored = this.#isTied && name === HEAD ? EMBEDDING : name;
    const change = this.#changeOf(name);
    if (!change) return this.#base.read(stored, shape);
    return { [Symbol.iterator]: () => this.#changed(stored, shape, change)()[Symbol.iterator]() };
  }

  /** Once a model has read all its weights, fails if some of the adapter has had no effect. */
  checkAllRead(): void {
    for (const name of this.#unread) {
      const { module, b, addedBias, copy, original } = this.#changes.get(name) ?? {};
      if (addedBias && !original) {
        const reason = `lora_bias is not supported on a layer that has no bias, such as ${module}`;
        throw new ModelError("unsupported", `${this.#adapter.label}: ${reason}`);
      }
      // Training leaves it at zero in a layer that is stored but never run.
      const isIdle = b && !copy && !original && this.#whole(b, this.#tensors.shapeOf(b)).every((value) => value === 0);
      if (!isIdle) throw this.#misfit(`it changes ${name}, which that model doesn't have`);
    }
  }

  /** As in PEFT, tied layers share their original and its trained rows, but neither a copy nor a LoRA. */
  #changeOf(name: string): Change | undefined {
    const changes = this.#changes;
    const own = changes.get(name);
    const isShared = this.#isTied && (name === EMBEDDING || name === HEAD);
    const twin = isShared ? changes.get(name === HEAD ? EMBEDDING : HEAD) : undefined;
    if (!twin) return own;
    const trainedRows = own?.trainedRows ?? (name === HEAD && !own?.copy ? twin.trainedRows : undefined);
    return { module: twin.module, ...own, original: own?.original ?? twin.original, trainedRows };
  }

  #changed(name: string, shape: Shape, change: Change): Rows {
    const { module, copy, original, trainedRows, addedBias, a, b, embeddingA, embeddingB, magnitudes } = change;
    const replacement = copy ?? original;
    let rows: Rows = () => (replacement ? this.#pieces(replacement, shape) : this.#base.read(name, shape));
    if (trainedRows) rows = this.#withTrainedRows(rows, shape, module, trainedRows);
    if (a ?? b ?? embeddingA ?? embeddingB ?? magnitudes) rows = this.#withLora(rows, shape, change);
    if (!addedBias) return rows;
    const [added, { scale }] = [this.#whole(addedBias, shape), this.#strengthOf(module)];
    return editRows(rows, 1, (bias, index) => bias.set([bias[0] + scale * added[index]]));
  }

  #withTrainedRows(rows: Rows, [count, columns]: Shape, module: string, tensor: string): Rows {
    const { trainedTokens } = this.#adapter.lora;
    // A tied output layer has the embedding's rows unless it has its own.
    const [, tokens = []] = trainedTokens.find(([end]) => module.endsWith(end)) ?? trainedTokens[0] ?? [];
    const beyond = tokens.find((token) => token >= count);
    if (beyond !== undefined) throw this.#misfit(`it trains token ${beyond}, and that model has only ${count}`);
    const trained = this.#whole(tensor, [tokens.length, columns]);
    const starts = new Map(tokens.map((token, i) => [token, i * columns]));
    return editRows(rows, columns, (row, token) => {
      const start = starts.get(token);
      if (start !== undefined) row.set(trained.subarray(start, start + columns));
    });
  }

  #withLora(rows: Rows, shape: Shape, change: Change): Rows {
    const { label, file, lora } = this.#adapter;
    const { module, magnitudes } = change;
    if (shape.length !== 2) {
      throw new ModelError("unsupported", `${label}: LoRA on ${module} is not supported, only on matrices`);
    }
    const isEmbedding = change.embeddingA !== undefined;
    const [a, b] = isEmbedding ? [change.embeddingA, change.embeddingB] : [change.a, change.b];
    if (!a || !b) throw new ModelError("corrupt", `${file} lacks lora_${a ? "B" : "A"} of ${module}`);
    if (lora.usesDora !== Boolean(magnitudes)) {
      const state = magnitudes ? "has" : "lacks";
      throw new ModelError(
        "corrupt",
        `${file} ${state} lora_magnitude_vector of ${module}, but use_dora is ${lora.usesDora}`,
      );
    }
    const { rank, scale } = this.#strengthOf(module);
    const [storedRank] = this.#tensors.shapeOf(a);
    if (storedRank !== rank) {
      throw new ModelError(
        "corrupt",
        `${label}: ${module} has rank ${storedRank}, but r and rank_pattern give it ${rank}`,
      );
    }
    const [outputs, inputs] = isEmbedding ? shape.toReversed() : shape;
    const [down, up] = [this.#whole(a, [rank, inputs]), this.#whole(b, [outputs, rank])];
    const [left, right] = isEmbedding ? [transposed(down, rank), transposed(up, outputs)] : [up, down];
    const sum = addProduct(rows, shape[1], { left, right, rank, scale });
    if (!magnitudes) return sum;
    return (isEmbedding ? setColumnLengths : setRowLengths)(sum, shape[1], this.#whole(magnitudes, [outputs]));
  }

  #strengthOf(module: string): { rank: number; scale: number } {
    const { lora } = this.#adapter;
    const rank = valueFor(module, lora.rank);
    return { rank, scale: valueFor(module, lora.alpha) / (lora.isRankStabilized ? Math.sqrt(rank) : rank) };
  }

  #pieces(tensor: string, shape: Shape): Iterable<Float32Array> {
    const stored = this.#tensors.shapeOf(tensor);
    if (stored.join() === shape.join()) return this.#tensors.read(tensor, shape);
    throw this.#misfit(`${tensor} has shape [${stored}], where that model needs [${shape}]`);
  }

  #whole(tensor: string, shape: Shape): Float32Array {
    const pieces = [...this.#pieces(tensor, shape)];
    const values = new Float32Array(pieces.reduce((length, piece) => length + piece.length, 0));
    for (const [i, piece] of pieces.entries()) values.set(piece, i * pieces[0].length);
    return values;
  }

  #misfit(reason: string): ModelError {
    return new ModelError("corrupt", `The adapter ${this.#adapter.label} doesn't fit its base model: ${reason}`);
  }
}
