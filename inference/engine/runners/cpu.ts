import { type InferenceSession, Tensor } from "onnxruntime-node";
import { type Architecture, headShapesOf } from "../../architectures/architecture.ts";
import { forHeads, OWNED_BLOCK_SIZE, type PoolType } from "../../architectures/attention/in-place.ts";
import { poolInput } from "../../architectures/attention/owned.ts";
import type { Logits } from "../../sampling/logits.ts";
import { BlockPool } from "./block-pool.ts";
import { type BlockUse, blockTables, blockUses, loneTables, UNREAD } from "./block-tables.ts";
import { imageFeeds } from "./image-feeds.ts";
import { positionFeeds, positionsOf } from "./position-feeds.ts";
import type { RecurrentStates } from "./recurrent-states.ts";
import { type BatchLimits, type Entry, type Runner, wantedPlaces } from "./runner.ts";
import { type Feeds, feedable, halvesOf, integerList, integers, rowsOf } from "./tensors.ts";

/** Up to this length, copying a lone sequence's cache costs less than the many small operators that avoid the copy. */
const SHORT_CONTEXT = 192;
/** With more new tokens than this, the fused operator pays for the copy in a long context too. */
const FEW_TOKENS = 32;

/** Made when it is needed, since a browser has no Tensor before its first session. */
const flag = (truth: boolean): Tensor => integers("bool", [], () => +truth);

export interface CpuSettings extends BatchLimits {
  blockCount: number;
  poolType: PoolType;
  /** How many 16-bit values of a plane are widened at once. The copy should stay in the processor's caches. */
  tileValues?: number;
}

/** Runs chatc's own graph on the CPU. A step is one run for all that decode, and one for each draft or chunk of a prompt. */
export class CpuRunner implements Runner {
  readonly blockSize = OWNED_BLOCK_SIZE;
  readonly chunkSize: number;
  readonly maxSequences: number;
  readonly blockCount: number;
  readonly states: RecurrentStates | undefined;
  readonly #session: InferenceSession;
  readonly #model: Architecture;
  readonly #pool: BlockPool;
  readonly #poolType: PoolType;
  /** The most blocks in a tile. */
  readonly #tileBlocks: number;
  /** The numbers of key-value heads that layers have. */
  readonly #headCounts: number[];
  /** Kept between runs, since the graph wants the inputs of the path that it doesn't take too. */
  readonly #feeds: Feeds = {};
  #shown: { places: number; tiles: number } | undefined;

  constructor(
    session: InferenceSession,
    model: Architecture,
    { blockCount, chunkSize, maxSequences, poolType, tileValues = 2 ** 19 }: CpuSettings,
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
    const mostBlocks = blockCount + Math.ceil(contextLength / this.blockSize) + 1;
    const blockValues = this.blockSize * Math.max(...layers.map((layer) => layer.keyValueHeads * layer.headSize));
    this.#tileBlocks = poolType === "float32" ? mostBlocks : Math.ceil(tileValues / blockValues);
    this.#poolType = poolType;
    // Filling up the last tile takes fewer places than there are tiles.
    const mostPlaces = mostBlocks + Math.floor(mostBlocks / this.#tileBlocks);
    this.#pool = new BlockPool({ type: poolType, layers, blockSize: this.blockSize, mostBlocks: mostPlaces });
    const nothing = { tokens: [], past: 0, blocks: [], state: 0, candidates: 0 };
    Object.assign(this.#feeds, this.#fusedFeeds(nothing), this.#blockwiseFeeds([]));
    for (const heads of this.#headCounts) Object.assign(this.#feeds, loneTables(model, heads, nothing, [], 1));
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
    const together = single.length > 1 ? single : [];
    const rows = together.length ? await this.#compute(together, this.#blockwiseFeeds(together)) : [];
    const logits: Logits[] = [];
    for (const entry of entries) {
      const row = rows[together.indexOf(entry)];
      logits.push(...(row ? [row] : await this.#compute([entry], this.#feedsAlone(entry))));
    }
    return logits;
  }

  release(): Promise<void> {
    return this.#session.release();
  }

  #feedsAlone(entry: Entry): Feeds {
    const readsInPlace = entry.past >= SHORT_CONTEXT && entry.tokens.length <= FEW_TOKENS;
    // The fused operator is causal, and the other path takes any mask.
    return readsInPlace || entry.isTwoWay ? this.#loneFeeds(entry) : this.#fusedFeeds(entry);
  }

  #fusedFeeds({ tokens, past, blocks }: Entry): Feeds {
    const { blockSize } = this;
    const places = blocks.slice(0, Math.ceil(past / blockSize)).map((block) => this.#pool.placeOf(block));
    const pastRows = this.#headCounts.map((heads) => {
      const rowAt = (head: number, position: number): number =>
        (places[Math.floor(position / blockSize)] * heads + head) * blockSize + (position % blockSize);
      const rows = integers("int32", [heads, past], (at) => rowAt(Math.floor(at / past), at % past));
      return [forHeads("past_rows", heads), rows];
    });
    this.#showPool(this.#pool.size, 1);
    return {
      is_fused: flag(true),
      ...Object.fromEntries(pastRows),
      last_position: integerList([past + tokens.length - 1]),
      total_length: integers("int32", [], () => past + tokens.length),
    };
  }

  #loneFeeds(entry: Entry): Feeds {
    const { uses, tiles } = this.#showBlocks([entry]);
    const tables = this.#headCounts.map((heads) => loneTables(this.#model, heads, entry, uses, tiles));
    return Object.assign({ is_fused: flag(false), is_lone: flag(true) }, ...tables);
  }

  #blockwiseFeeds(entries: readonly Entry[]): Feeds {
    const { uses, tiles } = this.#showBlocks(entries);
    const tables = this.#headCounts.map((heads) => blockTables(this.#model, heads, entries, uses, tiles));
    return Object.assign({ is_fused: flag(false), is_lone: flag(false) }, ...tables);
  }

  /** Feeds the blocks that the entries read, in tiles of one size, and gives the use of each place. */
  #showBlocks(entries: readonly Entry[]): { uses: BlockUse[]; tiles: number } {
    const byBlock = blockUses(entries);
    const uses = this.#pool.bringToFront([...byBlock.keys()]).map((block) => byBlock.get(block) as BlockUse);
    const tiles = Math.max(Math.ceil(uses.length / this.#tileBlocks), 1);
    while (uses.length % tiles) uses.push(UNREAD);
    this.#showPool(uses.length, tiles);
    return { uses, tiles };
  }

  /** Feeds views of the pool's first places. They seldom change between steps, and making them takes a twentieth of one. */
  #showPool(places: number, tiles: number): void {
    this.#pool.reach(places);
    if (this.#shown?.places === places && this.#shown.tiles === tiles) return;
    for (const [layer, { keyValueHeads, headSize }] of headShapesOf(this.#model).entries()) {
      const dims = [tiles, (places / tiles) * keyValueHeads * this.blockSize, headSize];
      for (const plane of [2 * layer, 2 * layer + 1]) {
        this.#feeds[poolInput(plane)] = feedable(new Tensor(this.#poolType, this.#pool.view(plane, 0, places), dims));
      }
    }
    this.#shown = { places, tiles };
  }

  async #compute(entries: readonly Entry[], attention: Feeds): Promise<Logits[]> {
    const feeds = Object.assign(this.#feeds, attention, positionFeeds(entries), imageFeeds(this.#model, entries));
    const positions = positionsOf(entries);
    feeds.input_ids = integerList(entries.flatMap(({ tokens }) => tokens));
    feeds.wanted = integerList(wantedPlaces(entries));
    const outputs = await (this.states?.run(this.#session, feeds, entries) ?? this.#session.run(feeds));
    const owners = entries.flatMap(({ tokens, blocks }) => tokens.map(() => blocks));
    this.#pool.write(
      this.#poolType === "float16" ? halvesOf(outputs.new_rows) : (outputs.new_rows.data as Float32Array),
      positions.map((position, at) => [owners[at][Math.floor(position / this.blockSize)], position % this.blockSize]),
    );
    return rowsOf(outputs.logits).map((values) => ({ values }));
  }
}
