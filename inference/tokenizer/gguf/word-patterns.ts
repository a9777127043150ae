// A GGUF file holds only the name of its pre-tokenizer. This is what llama.cpp means by each name.

export interface WordRules {
  /** Each splits the pieces that those before it left. */
  patterns: string[];
  /** A word that is a token is not put together by merges. */
  takesWholeWords?: true;
  /** Unless the file says otherwise. */
  addsBos?: true;
}

const raw = String.raw;
const CONTRACTION = "'(?:[sStTmMdD]|[rRvV][eE]|[lL][lL])";
const LEAD = raw`[^\r\n\p{L}\p{N}]?`;
const SPACES = raw`\s*[\r\n]+|\s+(?!\S)|\s+`;
const DIGIT = raw`\p{N}`;
const THREE_DIGITS = raw`\p{N}{1,3}`;
const GPT2 = raw`'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`;
const BLOOM = raw` ?[^(\s|.,!?…。，、।۔،)]+`;
const ASCII_TRIPLES = "[0-9]{3}";

function gpt4(number: string, letters = raw`\p{L}`): string {
  return raw`${CONTRACTION}|${LEAD}[${letters}]+|${number}| ?[^\s${letters}\p{N}]+[\r\n]*|${SPACES}`;
}

/** Cuts where small letters turn to capitals. llama.cpp knows the case of ASCII only. */
function cased(number: string, ending = ""): string {
  const [upper, lower] = ["a-z", "A-Z"].map((other) => raw`(?:(?![${other}])[\p{L}\p{M}])`);
  const words = `${LEAD}${upper}*${lower}+${ending}|${LEAD}${upper}+${lower}*${ending}`;
  return raw`${words}|${number}| ?[^\s\p{L}\p{N}]+[\r\n/]*|${SPACES}`;
}

const KINDS: [names: string, rules: WordRules][] = [
  ["default", { patterns: [raw`[\p{P}$+<=>^~|]+`, GPT2, raw`\p{N}+`, ASCII_TRIPLES] }],
  ["falcon", { patterns: [raw`[\p{P}$+<=>^~|\x60]+`, GPT2, ASCII_TRIPLES] }],
  ["gpt-2 phi-2 mpt olmo jais gigachat a.x-4.0 mellum exaone4 trillion granite-docling", { patterns: [GPT2] }],
  ["smollm starcoder refact command-r codeshell exaone minerva-7b", { patterns: [DIGIT, GPT2] }],
  [
    "llama-bpe llama3 llama-v3 falcon3 falcon-h1 midm-2.0 lfm2",
    { patterns: [gpt4(THREE_DIGITS)], takesWholeWords: true, addsBos: true },
  ],
  ["dbrx smaug-bpe chatglm-bpe", { patterns: [gpt4(THREE_DIGITS)] }],
  ["glm4", { patterns: [gpt4(THREE_DIGITS)], takesWholeWords: true }],
  ["qwen2 deepseek-r1-qwen stablelm2 megrez kormo hunyuan solar-open grok-2", { patterns: [gpt4(DIGIT)] }],
  ["qwen35", { patterns: [gpt4(DIGIT, raw`\p{L}\p{M}`)] }],
  ["tekken pixtral", { patterns: [cased(DIGIT)], takesWholeWords: true, addsBos: true }],
  ["gpt-4o llama4 kanana2 minimax-m2", { patterns: [cased(THREE_DIGITS, `(?:${CONTRACTION})?`)] }],
  ["seed-coder", { patterns: [raw`${CONTRACTION}|${LEAD}\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+|${SPACES}`] }],
  ["bloom poro-chat gpt3-finnish", { patterns: [BLOOM] }],
  ["viking", { patterns: [BLOOM, DIGIT] }],
  [
    "deepseek-coder",
    { patterns: [raw`[\r\n]`, raw`\s?\p{L}+`, raw`\s?\p{P}+`, raw`(?:(?!\s)[\u0800-\u9fa5\uac00-\ud7ff])+`, DIGIT] },
  ],
  [
    "deepseek-v3 hunyuan-dense joyai-llm",
    {
      patterns: [
        THREE_DIGITS,
        raw`[\u4e00-\u9fa5\u3040-\u30ff]+`,
        raw`[!-/:-@\[-\x60{-~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+| ?[\p{P}\p{S}]+[\r\n]*|${SPACES}`,
      ],
    },
  ],
];

export const WORD_RULES: ReadonlyMap<string, WordRules> = new Map(
  KINDS.flatMap(([names, rules]) => names.split(" ").map((name) => [name, rules])),
);
