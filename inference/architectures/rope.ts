import type { Config } from "../weights/config.ts";

const POSITIONS_PER_PIECE = 4096;
const { fround } = Math;

/** How a layer turns its queries and keys by their positions. */
export interface Rope {
  /** The angle per position of each pair of a head's first dimensions, rounded where PyTorch rounds. */
  frequencies: number[];
  /** What the turned dimensions are multiplied by, if not 1. */
  amplitude?: number;
  /** Other frequencies for every token of a sequence that has no more than `length` tokens. */
  short?: { length: number; frequencies: number[] };
}

/** What a kind of scaling starts from. */
interface Unscaled {
  frequencies: number[];
  theta: number;
  parameters: Config;
  config: Config;
}

/** transformers 5 moved rope_theta and rope_scaling into rope_parameters. */
export function ropeParameters(config: Config): Config {
  return config.section(Object.keys(config.get("rope_scaling") ?? {}).length ? "rope_scaling" : "rope_parameters");
}

export const ropeTypeKey = (parameters: Config): string => (parameters.has("rope_type") ? "rope_type" : "type");

/** The window that the model had before it was stretched. */
export function trainedLength(config: Config): number {
  const key = "original_max_position_embeddings";
  return config.optionalCount(key) ?? ropeParameters(config).count(key, config.count("max_position_embeddings"));
}

function stretchOf({ parameters, config }: Unscaled): number {
  return parameters.positive("factor", config.count("max_position_embeddings") / trainedLength(config));
}

/** A frequency slowed by `factor`, but for the share that is `kept`. */
function blend(frequency: number, factor: number, kept: number): number {
  const share = Math.min(Math.max(kept, 0), 1);
  return fround(((1 - share) * frequency) / factor + share * frequency);
}

/** Llama 3 slows the long waves by `factor`, keeps the short ones, and blends those between. */
function llama3({ frequencies, parameters, config }: Unscaled): Rope {
  const [factor, low, high] = ["factor", "low_freq_factor", "high_freq_factor"].map((key) => parameters.positive(key));
  if (high <= low) throw parameters.invalid("high_freq_factor", "greater than low_freq_factor");
  const turns = (frequency: number): number => (trainedLength(config) * frequency) / (2 * Math.PI);
  return { frequencies: frequencies.map((each) => blend(each, factor, (turns(each) - low) / (high - low))) };
}

/** YaRN blends by the pair's index, and sharpens attention to make up for the stretch. */
function yarn(unscaled: Unscaled): Rope {
  const { frequencies, theta, parameters, config } = unscaled;
  const factor = stretchOf(unscaled);
  const setting = (key: string): number => parameters.number(key, 0);
  const pairThatTurns = (times: number): number =>
    (frequencies.length * Math.log(trainedLength(config) / (times * 2 * Math.PI))) / Math.log(theta);
  const [fast, slow] = [pairThatTurns(setting("beta_fast") || 32), pairThatTurns(setting("beta_slow") || 1)];
  const isRounded = parameters.withDefaults({ truncate: true }).get("truncate");
  const first = Math.max(isRounded ? Math.floor(fast) : fast, 0);
  const last = Math.min(isRounded ? Math.ceil(slow) : slow, 2 * frequencies.length - 1);
  const sharpening = (weight: number): number => 1 + 0.1 * weight * Math.log(Math.max(factor, 1));
  const [above, below] = [setting("mscale"), setting("mscale_all_dim")];
  const amplitude = above && below ? sharpening(above) / sharpening(below) : sharpening(1);
  return {
    frequencies: frequencies.map((each, pair) => blend(each, factor, 1 - (pair - first) / (last - first || 0.001))),
    amplitude: parameters.positive("attention_factor", amplitude),
  };
}

/** LongRoPE has a factor for each pair: one list for sequences that fit the trained window, and one for the rest. */
function longRope(unscaled: Unscaled): Rope {
  const { frequencies, parameters, config } = unscaled;
  const [short, long] = ["short_factor", "long_factor"].map((key) =>
    parameters.numbers(key, frequencies.length).map((factor, pair) => {
      if (factor <= 0) throw parameters.invalid(key, "a list of positive numbers");
      return fround(frequencies[pair] / fround(factor));
    }),
  );
  const length = trainedLength(config);
  const usual = Math.sqrt(1 + Math.log(Math.max(stretchOf(unscaled), 1)) / Math.log(length));
  const amplitude = parameters.positive("attention_factor", usual);
  const neverSwitches = length >= config.count("max_position_embeddings") || short.join() === long.join();
  if (neverSwitches) return { frequencies: short, amplitude };
  return { frequencies: long, amplitude, short: { length, frequencies: short } };
}

const SCALINGS: Record<string, (unscaled: Unscaled) => Rope> = {
  default: ({ frequencies }) => ({ frequencies }),
  linear: ({ frequencies, parameters }) => ({
    frequencies: frequencies.map((each) => fround(each / parameters.positive("factor"))),
  }),
  llama3,
  yarn,
  longrope: longRope,
};

/** `mayBePartial` is for families that can turn only the first dimensions of each head. */
export function readRope(config: Config, headSize: number, { mayBePartial = false } = {}): Rope {
  const parameters = ropeParameters(config);
  for (const layerType of ["full_attention", "sliding_attention"]) {
    if (parameters.has(layerType)) throw parameters.unsupported(layerType, "one set of parameters for all layers");
  }
  const type = String(parameters.get(ropeTypeKey(parameters)) ?? "default");
  if (!Object.hasOwn(SCALINGS, type)) {
    throw parameters.unsupported(ropeTypeKey(parameters), Object.keys(SCALINGS).join(", "));
  }
  const place = parameters.has("partial_rotary_factor") ? parameters : config;
  const width = Math.floor(headSize * place.positive("partial_rotary_factor", 1));
  if (width !== headSize && !mayBePartial) throw place.unsupported("partial_rotary_factor", "1 for this model_type");
  if (!width || width > headSize || width % 2) {
    throw place.unsupported("partial_rotary_factor", "shares that are an even number of a head's dimensions");
  }
  const theta = parameters.positive("rope_theta", config.positive("rope_theta", 10000));
  const frequencies = Array.from({ length: width / 2 }, (_, pair) =>
    fround(1 / fround(theta ** fround((2 * pair) / width))),
  );
  return SCALINGS[type]({ frequencies, theta, parameters, config });
}

/** The sines or cosines of every position's angles, a piece at a time. Those of short sequences come first. */
export function* ropeTable(
  wave: (angle: number) => number,
  { frequencies, amplitude = 1, short }: Rope,
  positions: number,
): Generator<Float32Array> {
  if (short) yield* ropeTable(wave, { frequencies: short.frequencies, amplitude }, short.length);
  const width = frequencies.length;
  for (let first = 0; first < positions; first += POSITIONS_PER_PIECE) {
    const piece = new Float32Array(Math.min(POSITIONS_PER_PIECE, positions - first) * width);
    for (let i = 0; i < piece.length; i++) {
      piece[i] = amplitude * wave(fround((first + Math.floor(i / width)) * frequencies[i % width]));
    }
    yield piece;
  }
}
