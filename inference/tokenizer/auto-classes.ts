// The classes of transformers 5 that take only the vocabulary and merges from a tokenizer.json, and build the rest anew.
import type { Config } from "../../sources/json.ts";
import { ModelError } from "../../sources/model-error.ts";

export interface TokenizerClass {
  /** The special tokens that it has unless a config says otherwise. */
  tokens: Record<string, string>;
  padsLeft?: boolean;
  /** Whether it adds its special tokens a second time, as plain special ones. */
  resetsSpecial?: boolean;
  /** What takes the place of the file's parts. Of the `model`, only its options. */
  build?(config: Config, tokens: Record<string, string>): Config & { model: Config };
}

const END = "<|endoftext|>";
const NFC = { type: "NFC" };
const replace = (from: string, content: string): Config => ({ type: "Replace", pattern: { String: from }, content });
const sequence = (...pretokenizers: Config[]): Config => ({ type: "Sequence", pretokenizers });
const byteLevel = ({ add_prefix_space }: Config, use_regex = true): Config => ({
  type: "ByteLevel",
  add_prefix_space: !!add_prefix_space,
  use_regex,
});
const overBytes = (normalizer: Config | null, pre_tokenizer: Config): Config & { model: Config } => ({
  model: {},
  normalizer,
  pre_tokenizer,
  decoder: { type: "ByteLevel" },
});
const PIECE_DECODERS = [replace("▁", " "), { type: "ByteFallback" }, { type: "Fuse" }];

/** `letters` are the classes of characters that words are made of. */
function qwen(letters: string): TokenizerClass {
  const words = String.raw`(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?[${letters}]+|\p{N}| ?[^\s${letters}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`;
  const split = { type: "Split", pattern: { Regex: words }, behavior: "Isolated", invert: false };
  return {
    tokens: { unk_token: END, eos_token: END, pad_token: END },
    build: (config) => overBytes(NFC, sequence(split, byteLevel(config, false))),
  };
}

const AS_IT_IS: TokenizerClass = { tokens: {} };
const CLASSES: Record<string, TokenizerClass> = {
  TokenizersBackend: AS_IT_IS,
  PreTrainedTokenizer: AS_IT_IS,
  BloomTokenizer: AS_IT_IS,
  GPT2Tokenizer: {
    tokens: { unk_token: END, bos_token: END, eos_token: END },
    build: (config) => overBytes(null, byteLevel(config)),
  },
  GPTNeoXTokenizer: {
    tokens: { unk_token: END, bos_token: END, eos_token: END, pad_token: "<|padding|>" },
    build: (config) => overBytes(NFC, byteLevel(config)),
  },
  Qwen2Tokenizer: { ...qwen(String.raw`\p{L}`), resetsSpecial: true },
  Qwen3_5Tokenizer: qwen(String.raw`\p{L}\p{M}`),
  CohereTokenizer: {
    tokens: {
      unk_token: "<UNK>",
      bos_token: "<BOS_TOKEN>",
      eos_token: "<|END_OF_TURN_TOKEN|>",
      pad_token: "<PAD>",
      cls_token: "<CLS>",
      sep_token: "<SEP>",
      mask_token: "<MASK_TOKEN>",
    },
    padsLeft: true,
    resetsSpecial: true,
    build: (config) => overBytes(NFC, sequence({ type: "Digits", individual_digits: true }, byteLevel(config))),
  },
  LlamaTokenizer: {
    tokens: { unk_token: "<unk>", bos_token: "<s>", eos_token: "</s>" },
    padsLeft: true,
    build({ add_prefix_space, legacy }) {
      const prefixes = add_prefix_space ?? true;
      const prepend_scheme = prefixes ? (legacy ? "always" : "first") : "never";
      const strip = prefixes ? [{ type: "Strip", content: " ", start: 1, stop: 0 }] : [];
      return {
        model: { fuse_unk: true, byte_fallback: true },
        normalizer: null,
        pre_tokenizer: { type: "Metaspace", replacement: "▁", prepend_scheme, split: false },
        decoder: { type: "Sequence", decoders: [...PIECE_DECODERS, ...strip] },
      };
    },
  },
  GemmaTokenizer: {
    tokens: { unk_token: "<unk>", bos_token: "<bos>", eos_token: "<eos>", pad_token: "<pad>", mask_token: "<mask>" },
    padsLeft: true,
    build: (_, { unk_token }) => ({
      model: { fuse_unk: true, byte_fallback: true, unk_token },
      normalizer: replace(" ", "▁"),
      pre_tokenizer: null,
      decoder: { type: "Sequence", decoders: PIECE_DECODERS },
    }),
  },
};

/** The model types for which AutoTokenizer reads the file as it is, whatever class is named. */
const TYPES_READ_AS_THEY_ARE =
  `arctic aria chameleon chatlm deepseek_ocr deepseek_ocr2 deepseek_v2 deepseek_v3 deepseek_v32
  deepseek_v4 deepseek_vl deepseek_vl_hybrid deepseek_vl_v2 ernie4_5 ernie4_5_moe flex_olmo fuyu glm glm4 glm4_moe
  glm4_moe_lite glm4v glm4v_moe glm_image glmasr got_ocr2 gpt_bigcode granite granitemoe granitemoehybrid
  granitemoeshared h2ovl_chat hyperclovax hyperclovax_vlm internlm2 jamba janus kimi_k25 kimi_linear llava llava_next
  mimo_v2_flash minicpm3 minicpmv minicpmv4_6 minimax_m2 ministral ministral3 mistral mistral3 mixtral molmo molmo2
  nemotron nvfp4 olmo2 olmo3 olmo_hybrid opencua openvla paddleocr_vl persimmon phi3 phi3_v phimoe pixtral smolvlm stablelm
  step3_vl step3p5 vipllava voxtral voxtral_realtime`.split(/\s+/);

/** The class that AutoTokenizer chooses from tokenizer_config.json and config.json, when it may run no remote code. */
export function autoClassOf(config: Config, model: Config, label: string): TokenizerClass {
  const refuse = (what: string): never => {
    throw new ModelError("unsupported", `autoTokenizer can't follow transformers for ${label}: ${what}`);
  };
  for (const key of ["split_special_tokens", "fix_mistral_regex"]) if (config[key]) refuse(`${key} is not supported`);
  const [named, type] = [config.tokenizer_class ?? model.tokenizer_class, model.model_type];
  const hasRemoteCode = Array.isArray(config.auto_map) || !!(config.auto_map as Config | undefined)?.AutoTokenizer;
  if (!hasRemoteCode || !named) {
    if (TYPES_READ_AS_THEY_ARE.includes(`${type}`)) return AS_IT_IS;
    if (type === "qwen2") return CLASSES.Qwen2Tokenizer;
  }
  if (!named) return refuse("it names no tokenizer_class");
  const name = `${named}`.replace(/Fast$/, "");
  if (Object.hasOwn(CLASSES, name)) return CLASSES[name];
  return hasRemoteCode ? AS_IT_IS : refuse(`tokenizer_class ${named} is not one of ${Object.keys(CLASSES).join(", ")}`);
}
