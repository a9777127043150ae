import { type InferenceSession, Tensor } from "onnxruntime-node";
import { type Architecture, headShapesOf } from "../../architectures/architecture.ts";
import { forHeads, OWNED_BLOCK_SIZE, poolInput } from "../../architectures/attention/owned.ts";
import type { Logits } from "../../sampling/logits.ts";
import { BlockPool } from "./block-pool.ts";
import { type BlockUse, blockTables, blockUses } from "./block-tables.ts";
import { positionFeeds, positionsOf } from "./position-feeds.ts";
import type { RecurrentStates } from "./recurrent-states.ts";
import { type BatchLimits, type Entry, type Runner, wantedPlaces } from "./runner.ts";
import { type Feeds, integerList, integers, rowsOf } from "./tensors.ts";

/** Up to this length, copying a lone sequence's cache costs less than the many small operators that avoid the copy. */
const SHORT_CONTEXT = 192;

/** Runs chatc's own graph on the CPU. A step is one run for all that decode, and one for each chunk of a prompt. */
export class CpuRunner implements Runner {
  readonly blockSize = OWNED_BLOCK_SIZE;
  readonly chunkSize: number;
  readonly maxSequences: number;
  readonly blockCount: number;
  readonly states: RecurrentStates | undefined;
  readonly #session: InferenceSession;
  readonly #model: Architecture;
  readonly #pool: BlockPool;
  /** The numbers of key-value heads that layers have. */
  readonly #headCounts: number[];
  /** Kept between runs, since the graph wants the inputs of the path that it doesn't take too. */
  readonly #feeds: Feeds = {};
  #shownPlaces: number | undefined;

  constructor(
    session: InferenceSession,
    model: Architecture,
    { blockCount, chunkSize, maxSequences }: BatchLimits & { blockCount: number },
    states?: RecurrentStates,
  ) {
    const { contextLength } = model;
    const layers = headShapesOf(model);
    this.#headCounts = [...new Set(layers.map(({ keyValueHeads }) => keyValueHeads))];
    this.#session = session;
    this.#model = model;
    this.blockCount = blockCount;
    this.chunkSize = chunkSize;
    this.states = states;
    // RotaryEmbedding takes no more tokens in a run than its tables have positions.
    this.maxSequences = Math.min(maxSequences, contextLength);
    this.#pool = new BlockPool({
      layers,
      blockSize: this.blockSize,
      mostBlocks: blockCount + Math.ceil(contextLength / this.blockSize) + 1,
    });
    const nothing = { tokens: [], past: 0, blocks: [], state: 0, candidates: 0 };
    Object.assign(this.#feeds, this.#fusedFeeds(nothing), this.#blockwiseFeeds([]));
  }

  get takesDrafts(): boolean {
    return !this.states;
  }

  canCut(): boolean {
    return true;
  }

  copyBlock(source: number, target: number): void {
    this.#pool.copy(source, target);
  }

  freeBlock(block: number): void {
    this.#pool.remove(block);
  }

  async run(entries: readonly Entry[]): Promise<Logits[]> {
    const single = entries.filter(({ tokens }) => tokens.length === 1);
    const together = single.length > 1 || single[0]?.past >= SHORT_CONTEXT ? single : [];
    const rows = together.length ? await this.#compute(together, this.#blockwiseFeeds(together)) : [];
    const logits: Logits[] = [];
    for (const entry of entries) {
      const row = rows[together.indexOf(entry)];
      logits.push(...(row ? [row] : await this.#compute([entry], this.#fusedFeeds(entry))));
    }
    return logits;
  }

  release(): Promise<void> {
    return this.#session.release();
  }

  #fusedFeeds({ tokens, past, blocks }: Entry): Feeds {
    const { blockSize } = this;
    const places = blocks.slice(0, Math.ceil(past / blockSize)).map((block) => this.#pool.placeOf(block));
    const pastRows = this.#headCounts.map((heads) => {
      const rowAt = (head: number, position: number): number =>
        (places[Math.floor(position / blockSize)] * heads + head) * blockSize + (position % blockSize);
      const rows = integers("int32", [1, heads, past], (at) => rowAt(Math.floor(at / past), at % past));
      return [forHeads("past_rows", heads), rows];
    });
    this.#showPool(this.#pool.size);
    return {
      is_fused: integers("bool", [], () => 1),
      ...Object.fromEntries(pastRows),
      last_position: integerList([past + tokens.length - 1]),
      total_length: integers("int32", [], () => past + tokens.length),
    };
  }

  #blockwiseFeeds(entries: readonly Entry[]): Feeds {
    const uses = blockUses(entries);
    const inOrder = this.#pool.bringToFront([...uses.keys()]).map((block) => uses.get(block) as BlockUse);
    this.#showPool(inOrder.length);
    const tables = this.#headCounts.map((heads) => blockTables(this.#model, heads, entries, inOrder));
    return Object.assign({ is_fused: integers("bool", [], () => 0) }, ...tables);
  }

  /** Feeds views of the pool's first places. They seldom change between steps, and making them takes a twentieth of one. */
  #showPool(places: number): void {
    if (this.#shownPlaces === places) return;
    for (const [layer, { keyValueHeads, headSize }] of headShapesOf(this.#model).entries()) {
      const dims = [places * keyValueHeads * this.blockSize, headSize];
      for (const plane of [2 * layer, 2 * layer + 1]) {
        this.#feeds[poolInput(plane)] = new Tensor(this.#pool.view(plane, 0, places), dims);
      }
    }
    this.#shownPlaces = places;
  }

  async #compute(entries: readonly Entry[], attention: Feeds): Promise<Logits[]> {
    const feeds = Object.assign(this.#feeds, attention, positionFeeds(entries));
    const positions = positionsOf(entries);
    feeds.input_ids = integerList(entries.flatMap(({ tokens }) => tokens));
    feeds.wanted = integerList(wantedPlaces(entries));
    const outputs = await (this.states?.run(this.#session, feeds, entries) ?? this.#session.run(feeds));
    const owners = entries.flatMap(({ tokens, blocks }) => tokens.map(() => blocks));
    this.#pool.write(
      outputs.new_rows.data as Float32Array,
      positions.map((position, at) => [owners[at][Math.floor(position / this.blockSize)], position % this.blockSize]),
    );
    return rowsOf(outputs.logits).map((values) => ({ values }));
  }
}
