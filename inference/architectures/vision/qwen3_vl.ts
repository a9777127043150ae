// The tower of Qwen3-VL, and of Qwen3.5, which has no deepstack. It takes an image of any size whole.
import type { TowerLayers } from "./layers.ts";
import { patchPlaces, type VisionFamily } from "./tower.ts";

/** A patch's position embedding is mixed from the four nearest in the table. */
const CORNERS = 4;

/** The two entries of the table that a patch lies between along one axis, with the ends of both aligned. */
function neighbours(patch: number, count: number, side: number): [entry: number, share: number][] {
  const place = count > 1 ? (patch * (side - 1)) / (count - 1) : 0;
  const before = Math.floor(place);
  return [
    [before, 1 - (place - before)],
    [Math.min(before + 1, side - 1), place - before],
  ];
}

function positionEmbeddings(layers: TowerLayers): string {
  const { graph, vision } = layers;
  const table = layers.weight("pos_embed.weight", [vision.side ** 2, vision.hiddenSize]);
  const corners = graph.apply("Gather", [table, graph.input("corners", "int32", ["patches", CORNERS])]);
  const shares = graph.reshape(graph.input("shares", "float32", ["patches", CORNERS]), -1, 1, CORNERS);
  return graph.reshape(graph.apply("MatMul", [shares, corners]), -1, vision.hiddenSize);
}

function attend(layers: TowerLayers, module: string, normed: string): string {
  const { graph, vision } = layers;
  const { hiddenSize, heads } = vision;
  const tables = ["cosines", "sines"].map((name) => graph.input(name, "float32", ["patches", hiddenSize / heads / 2]));
  const rotate = (part: string): string =>
    graph.apply("com.microsoft.RotaryEmbedding", [
      graph.reshape(part, 1, -1, hiddenSize),
      graph.integers(0),
      ...tables,
    ]);
  const packed = layers.withBias(layers.project(module, normed, [3 * hiddenSize, hiddenSize]));
  const [query, key, value] = graph.split(packed, 1, hiddenSize, hiddenSize, hiddenSize);
  return layers.attention([rotate(query), rotate(key), value]);
}

export const qwen3_vl: VisionFamily = {
  build(layers, { hiddenSize, patchSize, frames, mergeSize, layerCount, deepstackLayers }) {
    const width = hiddenSize * mergeSize ** 2;
    const byToken = (patches: string): string => layers.graph.reshape(patches, -1, width);
    function merge(module: string, tokens: string): string {
      const inner = layers.gelu(layers.project(`${module}.linear_fc1`, tokens, [width, width]), false);
      return layers.withBias(layers.project(`${module}.linear_fc2`, inner, [layers.textSize, width]));
    }

    const deepstack: string[] = [];
    let stream = layers.embed("patch_embed.proj", [3, frames, patchSize, patchSize], positionEmbeddings(layers));
    for (let layer = 0; layer < layerCount; layer++) {
      stream = layers.block(`blocks.${layer}.`, stream, {
        norms: ["norm1", "norm2"],
        attend: (normed) => attend(layers, `blocks.${layer}.attn.qkv`, normed),
        attentionOutput: "attn.proj",
        feedForward: ["mlp.linear_fc1", "mlp.linear_fc2"],
      });
      if (!deepstackLayers.includes(layer)) continue;
      const module = `deepstack_merger_list.${deepstack.length}`;
      deepstack.push(merge(module, layers.norm(`${module}.norm`, byToken(layers.total(stream)), width)));
    }
    return [merge("merger", byToken(layers.addAndNorm("merger.norm", stream).normed)), ...deepstack];
  },

  inputs({ hiddenSize, heads, side, mergeSize, ropeTheta = 1 }, rows, columns) {
    const places = patchPlaces(rows, columns, mergeSize);
    const mixed = places.flatMap(([row, column]) =>
      neighbours(row, rows, side).flatMap(([down, rowShare]) =>
        neighbours(column, columns, side).map(([across, columnShare]) => [
          down * side + across,
          rowShare * columnShare,
        ]),
      ),
    );
    // Half of a head's pairs turn with the patch's row, and half with its column.
    const pairs = hiddenSize / heads / 4;
    const frequencies = Array.from({ length: pairs }, (_, pair) => Math.fround(ropeTheta ** (-pair / pairs)));
    const angles = Float32Array.from(places.flat().flatMap((place) => frequencies.map((turn) => place * turn)));
    return {
      corners: Int32Array.from(mixed, ([entry]) => entry),
      shares: Float32Array.from(mixed, ([, share]) => share),
      cosines: angles.map(Math.cos),
      sines: angles.map(Math.sin),
    };
  },
};
