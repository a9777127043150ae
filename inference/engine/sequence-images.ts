import { badRequest } from "../../runtime/chat/request.ts";
import type { ImageEncoder, ImageFeatures, PromptImage } from "../images/types.ts";
import type { Entry, ImageRow, ImageSupport, Position } from "./runners/runner.ts";
import type { TokenKey } from "./sequence.ts";

/** A prompt's images as its steps need them. It holds their features, since a paused reply may compute them again. */
export class SequenceImages {
  readonly #images: readonly PromptImage[];
  readonly #support: ImageSupport;
  readonly #rows = new Map<number, ImageRow>();
  /** Where each run of image tokens starts and ends, in a model whose image tokens see each other both ways. */
  readonly #twoWayRuns: { start: number; end: number }[] = [];

  constructor(images: readonly PromptImage[], support: ImageSupport) {
    this.#images = images;
    this.#support = support;
    for (const place of support.isTwoWay ? images.flatMap(({ places }) => places) : []) {
      const last = this.#twoWayRuns.at(-1);
      if (last?.end === place) last.end++;
      else this.#twoWayRuns.push({ start: place, end: place + 1 });
    }
  }

  /** The prompt's length up to the end of its last image. */
  get end(): number {
    return (this.#images.at(-1)?.places.at(-1) ?? -1) + 1;
  }

  /** Resolves once every image has its features. */
  async encode(encoder: ImageEncoder, salt: string, signal: AbortSignal): Promise<void> {
    await Promise.all(this.#images.map(async (image) => this.#take(image, await encoder.encode(image, salt, signal))));
  }

  /** The prompt with each image's hash at its places. */
  keysOf(prompt: readonly number[]): TokenKey[] {
    const keys: TokenKey[] = [...prompt];
    for (const { hash, places } of this.#images) for (const place of places) keys[place] = hash;
    return keys;
  }

  /** How many tokens after `past` a step takes in place of `count`. A two-way run is a step's whole entry. */
  fit(past: number, count: number): number {
    const run = this.#twoWayRuns.find(({ end }) => end > past);
    if (!run || !count) return count;
    return run.start > past ? Math.min(count, run.start - past) : run.end - past;
  }

  /** What an entry of `count` tokens after `past` has to say of images. */
  describe(past: number, count: number): Pick<Entry, "imageRows" | "positions" | "isTwoWay"> {
    const places = Array.from({ length: count }, (_, index) => past + index);
    return {
      imageRows: places.map((place) => this.#rows.get(place)),
      positions: this.#support.pairAxes && places.map((place) => this.#positionAt(place)),
      isTwoWay: count > 1 && this.#twoWayRuns.some(({ start, end }) => start <= past && past < end),
    };
  }

  /** Features that don't fit are refused here, where they fail one job. In a step they would fail all. */
  #take({ field, places, grid }: PromptImage, { embeddings, deepstack }: ImageFeatures): void {
    const { hiddenSize, pairAxes, deepstack: additions = 0 } = this.#support;
    const levels = [embeddings, ...deepstack];
    const fitsGrid = !pairAxes || (grid && grid[0] * grid[1] === places.length);
    if (
      !fitsGrid ||
      levels.length !== 1 + additions ||
      levels.some(({ length }) => length !== places.length * hiddenSize)
    ) {
      badRequest(`${field}: the model's features of this image don't fit its ${places.length} tokens in the prompt`);
    }
    for (const [row, place] of places.entries()) {
      this.#rows.set(
        place,
        levels.map((level) => level.subarray(row * hiddenSize, (row + 1) * hiddenSize)),
      );
    }
  }

  /** An image takes up as many positions as its longer side, so all that follows it lags behind its place. */
  #positionAt(place: number): Position {
    let lag = 0;
    for (const { places, grid: [rows, columns] = [0, 0] } of this.#images) {
      const index = place - places[0];
      if (index < 0) break;
      const start = places[0] - lag;
      if (index < places.length) return [start, start + Math.floor(index / columns), start + (index % columns)];
      lag += places.length - Math.max(rows, columns);
    }
    return [place - lag, place - lag, place - lag];
  }
}
