import type { Config } from "../config.ts";

const POSITIONS_PER_PIECE = 4096;

/** How a layer turns its queries and keys by their positions. */
export interface Rope {
  /** The angle per position of each pair of a head's dimensions, rounded where PyTorch rounds. */
  frequencies: number[];
}

type Scaling = (frequency: number) => number;

/** Llama 3 slows the long waves by `factor`, keeps the short ones, and blends those between. */
function llama3Scaling(rope: Config, config: Config): Scaling {
  const factor = rope.positive("factor");
  const low = rope.positive("low_freq_factor");
  const high = rope.positive("high_freq_factor");
  if (high <= low) throw rope.invalid("high_freq_factor", "greater than low_freq_factor");
  const trainedLength =
    config.optionalCount("original_max_position_embeddings") ??
    rope.count("original_max_position_embeddings", config.count("max_position_embeddings"));
  return (frequency) => {
    const turns = (trainedLength * frequency) / (2 * Math.PI);
    const kept = Math.min(Math.max((turns - low) / (high - low), 0), 1);
    return ((1 - kept) * frequency) / factor + kept * frequency;
  };
}

function readScaling(rope: Config, config: Config): Scaling {
  const key = rope.has("rope_type") ? "rope_type" : "type";
  switch (rope.get(key) ?? "default") {
    case "default":
      return (frequency) => frequency;
    case "linear":
      return (frequency) => frequency / rope.positive("factor");
    case "llama3":
      return llama3Scaling(rope, config);
    default:
      throw rope.unsupported(key, "default, linear and llama3");
  }
}

export function readRope(config: Config, headSize: number): Rope {
  // transformers 5 moved rope_theta and rope_scaling into rope_parameters.
  const rope = config.section(config.has("rope_scaling") ? "rope_scaling" : "rope_parameters");
  for (const layerType of ["full_attention", "sliding_attention"]) {
    if (rope.has(layerType)) throw rope.unsupported(layerType, "one set of parameters for all layers");
  }
  for (const place of [rope, config]) {
    if (place.positive("partial_rotary_factor", 1) !== 1) throw place.unsupported("partial_rotary_factor", "1");
  }
  const theta = rope.positive("rope_theta", config.positive("rope_theta", 10000));
  const scale = readScaling(rope, config);
  const { fround } = Math;
  const frequencies = Array.from({ length: headSize / 2 }, (_, pair) =>
    fround(scale(fround(1 / fround(theta ** fround((2 * pair) / headSize))))),
  );
  return { frequencies };
}

/** The sines or cosines of every position's angles, a piece at a time. */
export function* ropeTable(
  wave: (angle: number) => number,
  { frequencies }: Rope,
  positions: number,
): Generator<Float32Array> {
  const width = frequencies.length;
  for (let first = 0; first < positions; first += POSITIONS_PER_PIECE) {
    const piece = new Float32Array(Math.min(POSITIONS_PER_PIECE, positions - first) * width);
    for (let i = 0; i < piece.length; i++) {
      piece[i] = wave(Math.fround((first + Math.floor(i / width)) * frequencies[i % width]));
    }
    yield piece;
  }
}
