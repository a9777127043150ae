import { type InferenceSession, Tensor } from "onnxruntime-node";
import { ModelError } from "../../../workers/model-error.ts";
import type { Conversion } from "../../architectures/convert.ts";
import { convertTower, VISION_FAMILIES } from "../../architectures/vision/convert.ts";
import { type Patches, patchPlaces, type Vision } from "../../architectures/vision/tower.ts";
import type { ImageFeatures, Pixels } from "../../images/types.ts";
import { checkedChunk } from "../runners/prefill-check.ts";
import { createSession } from "../runners/session.ts";
import type { SessionSettings } from "../runners/session-options.ts";

export interface TowerSetup extends Pick<SessionSettings, "device" | "threads"> {
  weights: Conversion;
  vision: Vision;
}

/** As a convolution does, this leaves out the pixels past the last whole patch. */
function patchesOf(tile: Float32Array, height: number, width: number, { patchSize, mergeSize }: Vision): Patches {
  const [rows, columns] = [Math.floor(height / patchSize), Math.floor(width / patchSize)];
  const values = new Float32Array(rows * columns * 3 * patchSize ** 2);
  let filled = 0;
  for (const [row, column] of patchPlaces(rows, columns, mergeSize)) {
    for (let colour = 0; colour < 3; colour++) {
      for (let line = 0; line < patchSize; line++) {
        const start = (colour * height + row * patchSize + line) * width + column * patchSize;
        for (let at = start; at < start + patchSize; at++) values[filled++] = tile[at];
      }
    }
  }
  return { values, rows, columns };
}

function areAlike(one: Float32Array, other: Float32Array): boolean {
  for (let at = 0; at < one.length; at++) if (one[at] !== other[at]) return false;
  return true;
}

function joined(parts: Float32Array[]): Float32Array {
  const whole = new Float32Array(parts.length * parts[0].length);
  for (const [index, part] of parts.entries()) whole.set(part, index * part.length);
  return whole;
}

/** Turns an image's pixels into its features. */
export class TowerRunner {
  private constructor(
    private readonly session: InferenceSession,
    private readonly outputs: string[],
    private readonly vision: Vision,
  ) {}

  static async open({ weights, vision, device: wanted, threads }: TowerSetup): Promise<TowerRunner> {
    // A tile can't be cut into chunks for a driver whose attention is wrong over many tokens.
    const device = (await checkedChunk(wanted, Number.POSITIVE_INFINITY)) < Number.POSITIVE_INFINITY ? "cpu" : wanted;
    const { folder, graph, outputs } = convertTower(weights, vision);
    // Tiles are all of one size, so an arena stays small. With whole images it would keep what the largest took.
    const settings = { threads, dataFolder: folder, hasArena: vision.family !== "qwen3_vl" };
    const session = await createSession(graph, { ...settings, device }).catch((error: unknown) => {
      if (device === "cpu") throw error;
      // The text model's cache was sized without the tower, and may have left no room for it.
      return createSession(graph, { ...settings, device: "cpu" });
    });
    return new TowerRunner(session, outputs, vision);
  }

  /** `beforeTile` may throw, to give up. */
  async encode({ values, shape, grid }: Pixels, beforeTile: () => Promise<void>): Promise<ImageFeatures> {
    if (grid) {
      await beforeTile();
      const [embeddings, ...deepstack] = await this.#run({ values, rows: grid[0], columns: grid[1] });
      return { embeddings, deepstack };
    }
    const [height, width] = shape.slice(-2);
    const size = 3 * height * width;
    const done: { tile: Float32Array; features: Float32Array }[] = [];
    for (let start = 0; start < values.length; start += size) {
      await beforeTile();
      const tile = values.subarray(start, start + size);
      // A screenshot or a document has many blank tiles.
      const twin = done.find((earlier) => areAlike(earlier.tile, tile));
      done.push(twin ?? { tile, features: (await this.#run(patchesOf(tile, height, width, this.vision)))[0] });
    }
    return { embeddings: joined(done.map(({ features }) => features)), deepstack: [] };
  }

  release(): Promise<void> {
    return this.session.release();
  }

  async #run({ values, rows, columns }: Patches): Promise<Float32Array[]> {
    const { family, mergeSize, frames, patchSize } = this.vision;
    const count = rows * columns;
    if (rows % mergeSize || columns % mergeSize || values.length !== count * 3 * frames * patchSize ** 2) {
      throw new ModelError("corrupt", "The image processor's sizes don't fit vision_config in config.json");
    }
    const inputs = Object.entries({ patches: values, ...VISION_FAMILIES[family].inputs(this.vision, rows, columns) });
    const feeds = inputs.map(([name, data]) => [name, new Tensor(data as Float32Array, [count, data.length / count])]);
    const results = await this.session.run(Object.fromEntries(feeds));
    return this.outputs.map((name) => results[name].data as Float32Array);
  }
}
