import type { InferenceSession, Tensor } from "onnxruntime-node";
import type { Architecture } from "../../architectures/architecture.ts";
import { LOGITS_PER_GROUP } from "../../architectures/attention/paged.ts";
import { kthLargest } from "../../sampling/cutoffs.ts";
import type { Logits } from "../../sampling/logits.ts";
import { imageFeeds, twoWayFeeds } from "./image-feeds.ts";
import { positionFeeds } from "./position-feeds.ts";
import type { RecurrentStates } from "./recurrent-states.ts";
import { type Entry, type Runner, tokenEnds, wantedPlaces } from "./runner.ts";
import { type Feeds, integerList, integers, rowsOf } from "./tensors.ts";

/** Past this many of each group's highest logits, with their places, little is saved by not fetching all. */
const MOST_CANDIDATES = 256;

/** Each sequence's highest logits, from among the highest of each group of the vocabulary. */
function candidatesOf(logits: Tensor, places: Tensor): Logits[] {
  const [, , count] = places.dims;
  return rowsOf(logits).map((row, sequence) => {
    const floor = kthLargest(row, count);
    const kept: [token: number, value: number][] = [];
    for (let at = 0; at < row.length; at++) {
      if (row[at] < floor) continue;
      const place = Number(places.data[sequence * row.length + at]);
      kept.push([Math.floor(at / count) * LOGITS_PER_GROUP + place, row[at]]);
    }
    kept.sort(([one], [other]) => one - other);
    return { values: Float32Array.from(kept, ([, value]) => value), tokens: kept.map(([token]) => token) };
  });
}

export interface PagedLimits extends Pick<Runner, "blockCount" | "blockSize" | "chunkSize"> {
  /** Whether a prefill copies the keys and values that it reads. The budget has room for one sequence's. */
  stagesKeys: boolean;
}

/** Runs chatc's own graph on a GPU. The cache is inside the graph, and a block there can't be copied. */
export class PagedRunner implements Runner {
  readonly chunkSize: number;
  readonly maxSequences = 128;
  readonly blockSize: number;
  readonly blockCount: number;
  readonly states: RecurrentStates | undefined;
  readonly #session: InferenceSession;
  readonly #model: Architecture;
  readonly #prefillsAlone: boolean;
  readonly takesDrafts: boolean;

  constructor(
    session: InferenceSession,
    model: Architecture,
    { blockCount, blockSize, chunkSize, stagesKeys }: PagedLimits,
    states?: RecurrentStates,
  ) {
    this.#session = session;
    this.#model = model;
    this.blockCount = blockCount;
    this.blockSize = blockSize;
    this.chunkSize = chunkSize;
    this.states = states;
    this.takesDrafts = !states;
    // The recurrent operators take only sequences of one length.
    this.#prefillsAlone = stagesKeys || states !== undefined;
  }

  canCut(): boolean {
    return true;
  }

  /** The device's memory was taken once, for all blocks. */
  freeBlock(): void {}

  async run(entries: readonly Entry[]): Promise<Logits[]> {
    // WebGPU has a kernel for decoding and one for prefill, and in a mixed run pads every sequence to the longest.
    const logits = new Map<Entry, Logits[]>();
    const decoding = entries.filter(({ tokens }) => tokens.length === 1);
    const twoWay = entries.filter(({ isTwoWay }) => isTwoWay).map((entry) => [entry]);
    const longer = entries.filter(({ tokens, isTwoWay }) => tokens.length > 1 && !isTwoWay);
    const prefills = this.#prefillsAlone
      ? longer.map((entry) => [entry])
      : [longer.filter(({ drafted }) => drafted), longer.filter(({ drafted }) => !drafted)];
    for (const batch of [decoding, ...prefills, ...twoWay].filter(({ length }) => length)) {
      const rows = await this.#compute(batch);
      for (const entry of batch) logits.set(entry, rows.splice(0, 1 + (entry.drafted ?? 0)));
    }
    return entries.flatMap((entry) => logits.get(entry) as Logits[]);
  }

  async release(): Promise<void> {
    await this.states?.release();
    await this.#session.release();
  }

  async #compute(entries: readonly Entry[]): Promise<Logits[]> {
    const most = (measure: (entry: Entry) => number): number => Math.max(...entries.map(measure));
    const ends = tokenEnds(entries);
    const longest = most(({ tokens, past }) => past + tokens.length);
    const width = Math.ceil(longest / this.blockSize);
    const candidates = most((entry) => entry.candidates);
    // Node's binding misnames the outputs of a run that leaves some on the device, unless it asks for all of them.
    const wantsAll = this.states !== undefined || candidates > Math.min(MOST_CANDIDATES, this.#model.vocabularySize);
    const feeds: Feeds = {
      ...positionFeeds(entries),
      ...imageFeeds(this.#model, entries),
      ...twoWayFeeds(this.#model, entries[0]),
      input_ids: integerList(entries.flatMap(({ tokens }) => tokens)),
      wanted: integerList(wantedPlaces(entries)),
      token_starts: integerList([0, ...ends]),
      past_lengths: integerList(entries.map(({ past }) => past)),
      block_table: integers(
        "int32",
        [entries.length, width],
        (at) => entries[Math.floor(at / width)].blocks[at % width] ?? 0,
      ),
      bounds: integerList([most(({ tokens }) => tokens.length), longest, longest]),
      top_count: integers("int64", [1], () => (wantsAll ? 1 : candidates)),
    };
    // An output that isn't asked for stays on the device.
    const outputs = await (this.states?.run(this.#session, feeds, entries) ??
      this.#session.run(feeds, wantsAll ? ["logits"] : ["top_logits", "top_places"]));
    if (wantsAll) return rowsOf(outputs.logits).map((values) => ({ values }));
    return candidatesOf(outputs.top_logits, outputs.top_places);
  }
}
