// The classes of transformers 5 that take only the vocabulary and merges from a tokenizer.json, and build the rest anew.
import type { Config } from "../../sources/json.ts";
import { ModelError } from "../../workers/model-error.ts";

export interface TokenizerClass {
  /** The special tokens that it has unless a config says otherwise. */
  tokens: Record<string, string>;
  padsLeft?: boolean;
  /** The special tokens that it adds a second time, without their flags: all, or those that have no name. */
  resets?: "all" | "listed";
  /** Whether it has no `pad_token` even if the file's padding names one. */
  ignoresFilePadToken?: boolean;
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

/** The class that reads the file as it is. */
const FILE_CLASS = "TokenizersBackend";
const AS_IT_IS: TokenizerClass = { tokens: {} };
const CLASSES: Record<string, TokenizerClass> = {
  TokenizersBackend: AS_IT_IS,
  PreTrainedTokenizer: AS_IT_IS,
  PythonBackend: AS_IT_IS,
  BloomTokenizer: AS_IT_IS,
  GPT2Tokenizer: {
    tokens: { unk_token: END, bos_token: END, eos_token: END },
    ignoresFilePadToken: true,
    build: (config) => overBytes(null, byteLevel(config)),
  },
  GPTNeoXTokenizer: {
    tokens: { unk_token: END, bos_token: END, eos_token: END, pad_token: "<|padding|>" },
    build: (config) => ({ ...overBytes(NFC, byteLevel(config)), post_processor: null }),
  },
  Qwen2Tokenizer: { ...qwen(String.raw`\p{L}`), resets: "all" },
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
    resets: "listed",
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

function classesByType(typesByClass: Record<string, string>): Map<unknown, string> {
  return new Map(
    Object.entries(typesByClass).flatMap(([name, types]) => types.split(/\s+/).map((type) => [type, name])),
  );
}

/** The classes of the model types whose configs transformers distrusts: MODELS_WITH_INCORRECT_HUB_TOKENIZER_CLASS. */
const IMPOSED = classesByType({
  TokenizersBackend: `arctic chatlm cohere_asr ernie4_5 ernie4_5_moe fuyu h2ovl_chat hyperclovax hyperclovax_vlm internlm2 internlm3
    iquestcoder jamba llava llava_next minicpm3 minicpmv minimax_m2 modernbert modernbert-decoder molmo molmo2
    nemotron nvfp4 opencua openvla paddleocr_vl phi3 phi3_v phimoe smolvlm step3_vl vipllava`,
  Qwen2Tokenizer: `qwen2`,
  GPT2Tokenizer: `hyperclovax_vision_v2`,
  Qwen3_5Tokenizer: `qwen3_5 qwen3_5_moe qwen3_5_moe_text qwen4_exp`,
});

/** The rest of its TOKENIZER_MAPPING_NAMES, for the classes above. */
const USUAL = classesByType({
  TokenizersBackend: `EvollaModel aria beam bigbird_pegasus canary flex_olmo glm glm4 glm4_moe glm4_moe_lite glm4v glm4v_moe
    glm_image glmasr got_ocr2 gpt_bigcode gradium_phonon_tts granite granitemoe granitemoehybrid granitemoeshared
    kimi_k25 kimi_linear kosmos-2 mimo_v2_flash minicpm_ocr minicpmv4_6 minicpmv4_7 ministral ministral3 mistral
    mistral3 mistral_large4 mixtral nemo_speechlm nystromformer olmo2 olmo3 olmo_hybrid omniasr pegasus_x
    persimmon pix2struct pixtral pocket_tts stablelm umt5 voxtral voxtral_realtime xlm-roberta-xl`,
  Qwen2Tokenizer: `audioflamingo3 colqwen2 cosmos3_omni dots3_note fun_asr_nano hunyuan_vl internvl lighton_ocr
    llava_onevision1_5 moss_transcribe_diarize ovis2 qianfan_ocr qwen2_5_omni qwen2_5_vl qwen2_audio qwen2_moe
    qwen2_vl qwen3 qwen3_asr qwen3_moe qwen3_next qwen3_omni_moe qwen3_vl qwen3_vl_moe vibevoice`,
  CohereTokenizer: `aya_vision cohere cohere2`,
  GPT2Tokenizer: `blip-2 codegen dbrx emu3 gpt2 gpt_neo gptj instructblip instructblipvideo jais2 opt phi starcoder2`,
  GemmaTokenizer: `diffusion_gemma gemma gemma2 gemma3 gemma3_text gemma3n gemma3n_text recurrent_gemma shieldgemma2 t5gemma zaya`,
  GPTNeoXTokenizer: `falcon_mamba gpt_neox mamba mamba2 mpt olmo olmoe rwkv xlstm`,
  LlamaTokenizer: `idefics idefics2`,
  Qwen3_5Tokenizer: `qwen3_5_text qwen4 qwen4_moe qwen4_moe_text qwen4_text`,
});

/**
 * The name of the class that AutoTokenizer chooses from tokenizer_config.json and config.json, when it may run no remote
 * code. Undefined if nothing names one.
 */
function chooseClass(config: Config, model: Config, isByteLevel: () => boolean): string | undefined {
  const stated = config.tokenizer_class || model.tokenizer_class;
  const registered = IMPOSED.get(model.model_type) ?? USUAL.get(model.model_type);
  if (!stated) return registered;
  const named = `${stated}`.replace(/Fast$/, "");
  const hasRemoteCode = Array.isArray(config.auto_map) || !!(config.auto_map as Config | undefined)?.AutoTokenizer;
  if (hasRemoteCode) return Object.hasOwn(CLASSES, named) ? named : FILE_CLASS;
  if (IMPOSED.has(model.model_type) || IMPOSED.has(model.model_name)) return registered ?? named;
  // Llama's class would lose the spaces of a byte-level vocabulary.
  return registered === FILE_CLASS || (named === "LlamaTokenizer" && isByteLevel()) ? FILE_CLASS : named;
}

export function autoClassOf(config: Config, model: Config, label: string, isByteLevel: () => boolean): TokenizerClass {
  const refuse = (what: string): never => {
    throw new ModelError("unsupported", `autoTokenizer can't follow transformers for ${label}: ${what}`);
  };
  for (const key of ["split_special_tokens", "fix_mistral_regex"]) if (config[key]) refuse(`${key} is not supported`);
  const name = chooseClass(config, model, isByteLevel) ?? refuse("it names no tokenizer_class");
  if (Object.hasOwn(CLASSES, name)) return CLASSES[name];
  return refuse(`tokenizer_class ${name} is not one of ${Object.keys(CLASSES).join(", ")}`);
}
