// The scanners over bytes, against the Rust library and against JavaScript's regular expressions.
import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { WORD_RULES } from "../../inference/tokenizer/gguf/word-patterns.ts";
import { Machine } from "../../inference/tokenizer/machine.ts";
import { PreTokenizer } from "../../inference/tokenizer/pre-tokenizers.ts";
import { byteSplitterOf as splitterOn } from "../../inference/tokenizer/split/splitter.ts";
import { testIf } from "../support/needs.ts";

const raw = String.raw;
const split = (Regex, behavior = "Isolated", invert = false) => ({
  type: "Split",
  pattern: { Regex },
  behavior,
  invert,
});
const sequence = (...pretokenizers) => ({ type: "Sequence", pretokenizers });
const BYTES = { type: "ByteLevel", add_prefix_space: false, trim_offsets: false, use_regex: true };
const BEHAVIORS = ["Isolated", "Contiguous", "MergedWithPrevious", "MergedWithNext"];

const ENDINGS = "(?i:'s|'t|'re|'ve|'m|'ll|'d)";
const LEAD = raw`[^\r\n\p{L}\p{N}]?`;
const SPACES = raw`\s*[\r\n]+|\s+(?!\S)|\s+`;
const gpt4 = (number, letters = raw`\p{L}`) =>
  raw`${ENDINGS}|${LEAD}[${letters}]+|${number}| ?[^\s${letters}\p{N}]+[\r\n]*|${SPACES}`;
function cased(number, ending, slash, except = "") {
  const [upper, lower] = [raw`\p{Lu}\p{Lt}`, raw`\p{Ll}`].map((own) => raw`[${own}\p{Lm}\p{Lo}\p{M}${except}]`);
  const words = `${LEAD}${upper}*${lower}+${ending}|${LEAD}${upper}+${lower}*${ending}`;
  return raw`${words}|${number}| ?[^\s\p{L}\p{N}]+[\r\n${slash}]*|${SPACES}`;
}
const O200K = cased(raw`\p{N}{1,3}`, `${ENDINGS}?`, "/");
const REAL = {
  "Qwen2 and Qwen3": split(gpt4(raw`\p{N}`)),
  "Qwen3.5": split(gpt4(raw`\p{N}`, raw`\p{L}\p{M}`)),
  "Llama 3 and GLM": split(gpt4(raw`\p{N}{1,3}`)),
  "Phi-4": split(gpt4(raw`\p{N}{1,3}`), "Removed", true),
  "DeepSeek V3": sequence(
    split(raw`\p{N}{1,3}`),
    split("[一-龥぀-ゟ゠-ヿ]+"),
    split(
      raw`[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_${"`"}{|}~][A-Za-z]+|[^${"\r\n"}\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+| ?[\p{P}\p{S}]+[\r\n]*|${SPACES}`,
    ),
    { ...BYTES, use_regex: false },
  ),
  "GPT-2": BYTES,
  SmolLM2: sequence({ type: "Digits", individual_digits: true }, BYTES),
  o200k: split(O200K),
  "o200k, inverted": split(O200K, "Removed", true),
  Tekken: split(cased(raw`\p{N}`, "", "/")),
  Kimi: split(raw`[\p{Han}]+|${cased(raw`\p{N}{1,3}`, `${ENDINGS}?`, "", raw`&&[^\p{Han}]`)}`),
  cl100k: split(
    raw`'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+|\s++$|\s*[\r\n]|\s+(?!\S)|\s`,
  ),
  "words and the rest": split(raw`\w+|[^\w\s]+`),
  BLOOM: split(raw` ?[^(\s|[.,!?…。，、।۔،])]+`),
  Gemma: { type: "Split", pattern: { String: " " }, behavior: "MergedWithPrevious", invert: false },
  Falcon: sequence({ type: "Punctuation", behavior: "Contiguous" }, { type: "Digits", individual_digits: false }),
};
const GGUF = Object.fromEntries(
  [...new Map([...WORD_RULES].map(([name, { patterns }]) => [patterns.join(), [name, patterns]])).values()].map(
    ([name, patterns]) => [`GGUF's ${name}`, sequence(...patterns.map((pattern) => split(pattern)))],
  ),
);

/** The words' ends in bytes. The text lies between other bytes, and `ends` has no room to spare. */
function byteSplitterOf(config) {
  const machine = new Machine();
  const splitter = splitterOn(config, machine);
  if (splitter) machine.open(1 << 16);
  return splitter && { machine, splitter };
}

function endsOf({ machine, splitter }, text) {
  machine.write(text);
  const first = machine.ends >> 2;
  return Array.from(machine.ints.subarray(first, first + splitter.split(machine.start)), (end) => end - machine.start);
}

const COMMON = [
  ..."  \n\n\r\t'''sStTdmMkK12/.,!-_(aAzZ中文かナ한éÉ\u0301\u017f\u212aß²\u0085\u00a0\u3000\ufeff\u180e\u001c😀",
];
const RUNS = ["'re", "'LL", "'vE", "   ", "\r\n", "12345", "HTTPServer", "\n  ", ".\n/"];
const CATEGORIES = "Lu Ll Lt Lm Lo Mn Mc Me Nd Nl No Pc Pd Ps Pe Pi Pf Po Sm Sc Sk So Zs Zl Zp Cc Cf Co Cn".split(" ");
/** The first and last character of each run of one general category, by category. */
function edgesOfCategories() {
  const planes = [0, 1, 2, 3, 14].flatMap((plane) => Array.from({ length: 65536 }, (_, low) => plane * 65536 + low));
  const all = planes.map((code) => (code >> 11 === 27 ? "" : String.fromCodePoint(code))).join("");
  return CATEGORIES.map((name) =>
    all
      .match(new RegExp(raw`\p{${name}}+`, "gu"))
      .flatMap((run) => [[...run.slice(0, 2)][0], [...run.slice(-2)].at(-1)]),
  );
}
const textsOf = (piece, numRuns) =>
  fc.sample(fc.array(piece, { maxLength: 24, size: "max" }), { seed: 24, numRuns }).map((pieces) => pieces.join(""));

const atom = fc.constantFrom(..."ab 1中😀.", raw`\s`, raw`\S`, raw`\p{L}`, raw`\P{N}`, "[ab]", "[^a ]");
const { choice: PATTERN } = fc.letrec((tie) => ({
  group: fc.oneof(
    { maxDepth: 2 },
    { arbitrary: atom, weight: 3 },
    { arbitrary: tie("choice").map((inner) => `(?:${inner})`), weight: 1 },
  ),
  term: fc
    .tuple(
      tie("group"),
      fc.constantFrom("", "", "", "+", "+", "*", "?", "+?", "*?", "??", "{2}", "{1,3}", "{2,}", "{1,2}?"),
      fc.constantFrom("", "", "", "", "", "", "(?!a)", raw`(?!\S)`, "(?=[b中])"),
    )
    .map((parts) => parts.join("")),
  choice: fc
    .array(fc.array(tie("term"), { minLength: 1, maxLength: 3 }), { minLength: 1, maxLength: 3 })
    .map((choices) => choices.map((terms) => terms.join("")).join("|")),
}));
const SMALL_TEXTS = textsOf(fc.constantFrom(..."aaabb  1中😀\n"), 30);
const RANDOM = fc.sample(PATTERN, { seed: 24, numRuns: 400 }).filter((source) => byteSplitterOf(split(source)));

function endsByRegExp(patterns, text) {
  let words = [text];
  for (const pattern of patterns) {
    words = words.flatMap((word) => {
      const cuts = [0, ...[...word.matchAll(pattern)].flatMap(({ 0: match, index }) => [index, index + match.length])];
      return cuts.map((cut, index) => word.slice(cut, cuts[index + 1])).filter(Boolean);
    });
  }
  let end = 0;
  return words.map((word) => (end += Buffer.byteLength(word)));
}

function assertLikeRegExp(sources, texts) {
  const splitter = byteSplitterOf(sequence(...sources.map((source) => split(source))));
  const patterns = sources.map(
    (source) =>
      new RegExp(source.replaceAll(raw`\s`, raw`\p{White_Space}`).replaceAll(raw`\S`, raw`\P{White_Space}`), "gu"),
  );
  for (const text of texts) {
    assert.equal(endsOf(splitter, text), endsByRegExp(patterns, text), JSON.stringify([sources, text.slice(0, 200)]));
  }
}

test("the patterns of GGUF files split as regular expressions do", () => {
  const texts = textsOf(fc.constantFrom(...COMMON, ...RUNS), 200);
  for (const { pretokenizers } of Object.values(GGUF)) {
    assertLikeRegExp(
      pretokenizers.map((step) => step.pattern.Regex),
      texts,
    );
  }
});

test("random patterns split as regular expressions do, alone and in a row", () => {
  assert.ok(RANDOM.length > 150, `only ${RANDOM.length} patterns have a scanner`);
  RANDOM.forEach((source, index) => {
    assertLikeRegExp([source], SMALL_TEXTS);
    if (index % 4 === 3) assertLikeRegExp(RANDOM.slice(index - 2, index + 1), SMALL_TEXTS);
  });
});

test("a pattern with more states or classes than the tables hold splits the same", () => {
  const random = (characters) => fc.sample(fc.constantFrom(...characters), { seed: 24, numRuns: 6000 }).join("");
  assertLikeRegExp(["[ab]*a[ab]{11}c|b"], [random(`${"ab".repeat(20)}c`)]);
  const letters = Array.from({ length: 600 }, (_, index) => String.fromCharCode(0x4e00 + index));
  assertLikeRegExp([`[${letters.filter((_, index) => index % 2).join("")}]{2,3}`], [random(letters)]);
});

test("long runs are split, even by a pattern that takes a regular expression quadratic time", () => {
  const length = 1_000_000;
  assert.equal(endsOf(byteSplitterOf(split(raw`\s+$`)), `${" ".repeat(length)}a`), [length + 1]);
  assert.is(endsOf(byteSplitterOf(split("a*b|a")), "a".repeat(length)).length, length);
  assert.equal(endsOf(byteSplitterOf(REAL.o200k), `${" ".repeat(length)}a`), [length - 1, length + 1]);
});

test("a string gives the same words as its bytes", () => {
  const texts = textsOf(fc.constantFrom(...COMMON, ...RUNS, "\u088f", "\u{11de0}", "\u061d"), 60);
  for (const [name, config] of Object.entries(REAL)) {
    const [ofStrings, ofBytes] = [new PreTokenizer(config, {}), byteSplitterOf(config)];
    for (const text of [...texts, texts.join("").repeat(8)]) {
      let end = 0;
      const ends = ofStrings.split(text, true).map((word) => (end += Buffer.byteLength(word)));
      assert.is(ends.join(), endsOf(ofBytes, text).join(), `${name}: ${JSON.stringify(text)}`);
    }
  }
});

test("no pre-tokenizer gives one word, and no text gives none", () => {
  assert.equal(endsOf(byteSplitterOf(null), "a é"), [4]);
  assert.equal(endsOf(byteSplitterOf(BYTES), ""), []);
});

test("there is no scanner for what changes the text or needs more than one character of lookahead", () => {
  const patterns = ["a*", "^a", raw`a\b`, "(?<=a)b", "a(?=bc)", raw`(a)\1`, "(?>a+)b", "(?:ab)++", "(?i:ss)", "(?i:é)"];
  const malformed = ["(a", "a)", "[a", "[b-a]", "a\\", raw`\p{Nothing}`, "a{99999999}", "(".repeat(3000)];
  const configs = [
    ...[...patterns, ...malformed].map((source) => split(source)),
    split(" ", "Removed"),
    split(raw`\p{L}+|\s+(?!\S)|[^\s\p{L}]`, "Removed", true),
    split(raw`[^\p{Zl}]`, "Removed", true),
    split("[^中]", "Removed", true),
    { ...BYTES, add_prefix_space: true },
    sequence(BYTES, split("a")),
    { type: "Metaspace" },
    { type: "Whitespace" },
  ];
  for (const config of configs) assert.is(byteSplitterOf(config), undefined, JSON.stringify(config));
});

const { CHATC_PYTHON } = process.env;
const pythonTest = testIf(CHATC_PYTHON, "Python's tokenizers in CHATC_PYTHON");
const RUST_ENDS = `
import json, sys
from tokenizers import Tokenizer
def ends(config, texts):
    model = {"type": "BPE", "vocab": {}, "merges": []}
    step = Tokenizer.from_str(json.dumps({"model": model, "pre_tokenizer": config})).pre_tokenizer
    return [[end for _, (_, end) in step.pre_tokenize_str(text)] for text in texts]
configs, texts = json.load(sys.stdin.buffer)
print(json.dumps([ends(config, texts) for config in configs]))`;

function assertLikeRust(configs, texts) {
  const input = JSON.stringify([Object.values(configs), texts]);
  const answers = JSON.parse(execFileSync(CHATC_PYTHON, ["-c", RUST_ENDS], { input, maxBuffer: 1 << 28 }).toString());
  const offsets = texts.map((text) => {
    let end = 0;
    return [0, ...Array.from(text, (character) => (end += Buffer.byteLength(character)))];
  });
  Object.entries(configs).forEach(([name, config], which) => {
    const splitter = byteSplitterOf(config);
    assert.ok(splitter, `${name} has no scanner`);
    texts.forEach((text, index) => {
      const expected = answers[which][index].map((end) => offsets[index][end]);
      assert.is(endsOf(splitter, text).join(), expected.join(), `${name}: ${JSON.stringify(text)}`);
    });
  });
}

// With an older Unicode than Oniguruma's, JavaScript lacks some of its letters.
const unicodeTest = Number.parseInt(process.versions.unicode, 10) >= 16 ? pythonTest : testIf(false, "Unicode 16");

unicodeTest("each real pattern splits as the Rust library does, on all of Unicode's classes", () => {
  const edges = edgesOfCategories();
  const rare = fc.oneof(...edges.map((characters) => fc.nat(characters.length - 1).map((index) => characters[index])));
  const mixed = textsOf(fc.oneof(rare, fc.constantFrom(...COMMON, ...RUNS), fc.constantFrom(...COMMON)), 400);
  assertLikeRust({ ...REAL, ...GGUF }, mixed);
  // The library's Unicode differs from JavaScript's at the edges of categories.
  const everyEdge = edges.flat().map((character) => `a${character}A!${character}1${character}`);
  const { o200k, Kimi, SmolLM2, Falcon, "DeepSeek V3": DeepSeek } = REAL;
  assertLikeRust({ o200k, Kimi, SmolLM2, Falcon, DeepSeek }, everyEdge.join("").match(/.{1,40}/gsu));
});

pythonTest("random patterns and Oniguruma's own syntax split as the Rust library does, with each behavior", () => {
  const own = [
    "a?+a|b",
    "[ab]*+b|a",
    "a++b?",
    "a{2}?b",
    "a{1,2}+",
    "a{,2}b",
    raw`\S+$`,
    raw`.\z`,
    "[^a&&[^b]]+",
    "(?i:[A-B]+)",
  ];
  const configs = [...own.flatMap((source) => Array(8).fill(source)), ...RANDOM].map((source, index) =>
    split(source, BEHAVIORS[index % 4], index % 8 > 3),
  );
  assertLikeRust(Object.fromEntries(configs.map((config) => [JSON.stringify(config), config])), SMALL_TEXTS);
});

test.run();
