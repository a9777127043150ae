import { type InferenceSession, Tensor } from "onnxruntime-node";
import type { Architecture } from "../../architectures/architecture.ts";
import { type BlockKind, OWNED_BLOCK_SIZE, poolInput } from "../../architectures/attention/owned.ts";
import type { Logits } from "../../sampling/logits.ts";
import { BlockPool } from "./block-pool.ts";
import { type BlockUse, blockTables, blockUses } from "./block-tables.ts";
import { type Entry, type Runner, tokenEnds } from "./runner.ts";
import { type Feeds, integerList, integers, rowsOf } from "./tensors.ts";

/** Up to this length, copying a lone sequence's cache costs less than the many small operators that avoid the copy. */
const SHORT_CONTEXT = 192;

/** Runs chatc's own graph on the CPU. A step is one run for all that decode, and one for each chunk of a prompt. */
export class CpuRunner implements Runner {
  readonly blockSize = OWNED_BLOCK_SIZE;
  readonly chunkSize = 256;
  readonly maxSequences: number;
  readonly blockCount: number;
  readonly #session: InferenceSession;
  readonly #model: Architecture;
  readonly #pool: BlockPool;
  readonly #feeds: Feeds = {};
  readonly #shown: Partial<Record<BlockKind, string>> = {};

  constructor(session: InferenceSession, model: Architecture, blockCount: number) {
    const { windows, keyValueHeads, headSize, contextLength } = model;
    this.#session = session;
    this.#model = model;
    this.blockCount = blockCount;
    // RotaryEmbedding takes no more tokens in a run than its tables have positions.
    this.maxSequences = Math.min(64, contextLength);
    this.#pool = new BlockPool({
      planes: 2 * windows.length,
      heads: keyValueHeads,
      blockSize: this.blockSize,
      headSize,
      mostBlocks: blockCount + Math.ceil(contextLength / this.blockSize) + 1,
    });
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
      logits.push(rows[together.indexOf(entry)] ?? (await this.#compute([entry], this.#fusedFeeds(entry)))[0]);
    }
    return logits;
  }

  release(): Promise<void> {
    return this.#session.release();
  }

  #fusedFeeds({ tokens, past, blocks }: Entry): Feeds {
    const total = past + tokens.length;
    const places = blocks.slice(0, Math.ceil(total / this.blockSize)).map((block) => this.#pool.placeOf(block));
    this.#showPool("private", 0, this.#pool.size);
    this.#showPool("shared", 0, 0);
    return {
      ...this.#pathFeeds(true, places, past, total),
      ...blockTables(this.#model, [], { private: [], shared: [] }),
    };
  }

  #blockwiseFeeds(entries: readonly Entry[]): Feeds {
    const uses = blockUses(entries);
    const useOf = (block: number): BlockUse => uses.get(block) as BlockUse;
    const blocks = [...uses.keys()];
    for (const block of blocks) this.#pool.placeOf(block);
    const isShared = (block: number): boolean => useOf(block).readers.length > 1;
    const shared = this.#pool.gather(blocks.filter(isShared), 0).map(useOf);
    const own = this.#pool
      .gather(
        blocks.filter((block) => !isShared(block)),
        shared.length,
      )
      .map(useOf);
    this.#showPool("private", shared.length, own.length);
    this.#showPool("shared", 0, shared.length);
    return {
      ...this.#pathFeeds(false, [], 0, 0, shared.length > 0),
      ...blockTables(this.#model, entries, { private: own, shared }),
    };
  }

  /** Which path the graph takes, and the inputs of the fused one, which it wants either way. */
  #pathFeeds(isFused: boolean, places: number[], past: number, total: number, isSharing = false): Feeds {
    const { keyValueHeads } = this.#model;
    const { blockSize } = this;
    const rowAt = (head: number, position: number): number =>
      (places[Math.floor(position / blockSize)] * keyValueHeads + head) * blockSize + (position % blockSize);
    return {
      is_fused: integers("bool", [], () => Number(isFused)),
      is_sharing: integers("bool", [], () => Number(isSharing)),
      past_rows: integers("int32", [1, keyValueHeads, past], (at) => rowAt(Math.floor(at / past), at % past)),
      last_position: integerList([total - 1]),
      total_length: integers("int32", [], () => total),
    };
  }

  /** Feeds views of a run of the pool. They seldom change between steps, and making them takes a twentieth of one. */
  #showPool(kind: BlockKind, firstPlace: number, places: number): void {
    const range = `${firstPlace}+${places}`;
    if (this.#shown[kind] === range) return;
    const { windows, keyValueHeads, headSize } = this.#model;
    const dims = [places, keyValueHeads, this.blockSize, headSize];
    for (let plane = 0; plane < 2 * windows.length; plane++) {
      const name = poolInput(kind, plane % 2 ? "values" : "keys", plane >> 1);
      this.#feeds[name] = new Tensor(this.#pool.view(plane, firstPlace, places), dims);
    }
    this.#shown[kind] = range;
  }

  async #compute(entries: readonly Entry[], attention: Feeds): Promise<Logits[]> {
    const feeds = Object.assign(this.#feeds, attention);
    const positions = entries.flatMap(({ tokens, past }) => tokens.map((_, index) => past + index));
    feeds.input_ids = integerList(entries.flatMap(({ tokens }) => tokens));
    feeds.position_ids = integers("int64", [1, positions.length], (at) => positions[at]);
    feeds.wanted = integerList(tokenEnds(entries).map((end) => end - 1));
    const outputs = await this.#session.run(feeds);
    const owners = entries.flatMap(({ tokens, blocks }) => tokens.map(() => blocks));
    this.#pool.write(
      outputs.new_rows.data as Float32Array,
      positions.map((position, at) => [owners[at][Math.floor(position / this.blockSize)], position % this.blockSize]),
    );
    return rowsOf(outputs.logits).map((values) => ({ values }));
  }
}
