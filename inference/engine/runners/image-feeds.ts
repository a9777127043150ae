// The inputs that architectures/image-inputs.ts declares. A graph that has no use for one passes over it.
import { Tensor } from "onnxruntime-node";
import type { Architecture } from "../../architectures/architecture.ts";
import { IMAGE_INPUTS } from "../../architectures/image-inputs.ts";
import type { Entry } from "./runner.ts";
import { type Feeds, integerList, integers, zeros } from "./tensors.ts";

/** Some shaders take no infinities. */
const HIDDEN = -1e30;

function featureFeeds(hiddenSize: number, levels: number, entries: readonly Entry[]): Feeds {
  const byToken = entries.flatMap(({ tokens, imageRows }) => tokens.map((_, index) => imageRows?.[index]));
  const rows = byToken.filter((row) => row !== undefined);
  let taken = 0;
  const feeds: Feeds = {
    [IMAGE_INPUTS.rows]: integerList(byToken.map((row) => (row ? ++taken : 0))),
    [IMAGE_INPUTS.isText]: new Tensor(
      Float32Array.from(byToken, (row) => (row ? 0 : 1)),
      [byToken.length, 1],
    ),
  };
  for (let level = 0; level < levels; level++) {
    const values = new Float32Array((1 + rows.length) * hiddenSize);
    for (const [index, row] of rows.entries()) values.set(row[level], (1 + index) * hiddenSize);
    feeds[IMAGE_INPUTS.features(level)] = new Tensor(values, [1 + rows.length, hiddenSize]);
  }
  return feeds;
}

function pairFeeds(pairAxes: number[], entries: readonly Entry[]): Feeds {
  const count = entries.reduce((sum, { tokens }) => sum + tokens.length, 0);
  const values = new Int32Array(count * pairAxes.length);
  let at = 0;
  for (const { tokens, past, positions } of entries) {
    for (const index of tokens.keys())
      for (const axis of pairAxes) values[at++] = positions?.[index][axis] ?? past + index;
  }
  return {
    [IMAGE_INPUTS.pairPositions]: new Tensor(values, [count, pairAxes.length]),
    [IMAGE_INPUTS.tokenPlaces]: integers("int64", [count, 1], (place) => place),
  };
}

export function imageFeeds({ imageUse, hiddenSize }: Architecture, entries: readonly Entry[]): Feeds {
  if (!imageUse) return {};
  const { deepstack = 0, pairAxes } = imageUse;
  return { ...featureFeeds(hiddenSize, 1 + deepstack, entries), ...(pairAxes && pairFeeds(pairAxes, entries)) };
}

/** As in transformers, a window hides what lies too far back, and nothing of the image that lies ahead. */
function twoWayMask({ tokens, past }: Entry, group: number, window: number | null): Tensor {
  const [rows, width] = [tokens.length * group, past + tokens.length];
  const mask = new Float32Array(rows * width);
  for (let row = 0; window && row < rows; row++) {
    mask.fill(HIDDEN, row * width, row * width + Math.max(past + Math.floor(row / group) + 1 - window, 0));
  }
  return new Tensor(mask, [rows, width]);
}

/** For attention/two-way.ts. An entry that is two-way must be alone in its run. */
export function twoWayFeeds({ imageUse, windows, heads, keyValueHeads }: Architecture, entry: Entry): Feeds {
  if (!imageUse?.isTwoWay) return {};
  const feeds: Feeds = { [IMAGE_INPUTS.isTwoWay]: integers("bool", [], () => (entry.isTwoWay ? 1 : 0)) };
  for (const window of new Set(windows)) {
    const mask = entry.isTwoWay ? twoWayMask(entry, heads / keyValueHeads, window) : zeros("float32", [1, 1]);
    feeds[IMAGE_INPUTS.mask(window)] = mask;
  }
  return feeds;
}
