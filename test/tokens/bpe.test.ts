import { readFileSync } from "node:fs";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { compile } from "../../chat/index.ts";
import { loadTokenizer } from "../../inference/index.ts";
import { scanTokenizer } from "../../inference/tokenizer/bpe/scan.ts";
import { Spelling } from "../../inference/tokenizer/bpe/spelling.ts";
import { LETTER_UNITS, spellBytes } from "../../inference/tokenizer/byte-letters.ts";
import { Encoder } from "../../inference/tokenizer/encoder.ts";
import { BINARY } from "../../inference/tokenizer/kernel/binary.ts";
import { TokenPlaces } from "../../inference/tokenizer/token-places.ts";
import { forEachByte, utf8Length } from "../../inference/tokenizer/utf8.ts";
import { Vocabulary } from "../../inference/tokenizer/vocabulary.ts";
import { failureOf, folderWith } from "../support/hub.ts";
import { asking, fixture, KINDS, recorded } from "./support.ts";

const template = compile("{{ messages[0].content }}");
const load = (text) => loadTokenizer(folderWith({ "tokenizer.json": text }), { template });
const read = (kind) => JSON.parse(readFileSync(fixture(kind, "tokenizer.json"), "utf8"));
const withModel = (json, model) => JSON.stringify({ ...json, model });
const escaped = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
const LAYOUTS: [name: string, scanned: boolean, write: (json) => string][] = [
  ["indented", true, (json) => JSON.stringify(json, null, "\t").replaceAll("\n", "\r\n")],
  ["in ASCII", true, (json) => JSON.stringify(json).replace(/[^ -~]/g, escaped)],
  ["merges first", false, (json) => withModel(json, { merges: [], ...json.model })],
  ["after a byte-order mark", false, (json) => `\ufeff${JSON.stringify(json)}`],
];

for (const kind of KINDS.filter((one) => read(one).model.merges)) {
  test(`${kind}: the parsed JSON, and the file in any layout, give the Rust library's ids`, async () => {
    const json = read(kind);
    const { texts } = recorded(kind);
    const encoder = new Encoder(new Vocabulary(json));
    for (const [text, ids] of texts) assert.equal(encoder.encode(text), ids);
    for (const [name, scanned, write] of LAYOUTS) {
      const file = write(json);
      assert.is(!!scanTokenizer(Buffer.from(file)), scanned && !json.model.continuing_subword_prefix, name);
      const tokenizer = await load(file);
      for (const [text, ids, decoded] of texts) {
        assert.equal(tokenizer.encode(asking(text), { controlTokens: "parse" }).ids, ids, name);
        assert.is(tokenizer.decode(ids), decoded, name);
      }
    }
  });
}

const STEPS = '"normalizer":null,"pre_tokenizer":null,"post_processor":null,"decoder":null';
const tiny = (vocab, merges, more = "") =>
  `{${STEPS},"model":{"type":"BPE","vocab":{${vocab}},"merges":[${merges}]${more}}}`;
const VOCAB = '"a":0,"🙂":1,"a🙂":2,"aa":3,"aaaa":4';
const idsOf = async (file, text) => (await load(file)).encode(asking(text)).ids;

test("merges are pairs or strings, and short and long words merge alike", async () => {
  for (const merges of ['["a","🙂"],["a","a"],["aa","aa"]', '"a 🙂","a a","aa aa"']) {
    assert.ok(scanTokenizer(Buffer.from(tiny(VOCAB, merges))));
    for (const fours of [0, 4, 5, 6, 3000]) {
      const ids = await idsOf(tiny(VOCAB, merges), `${"aaaa".repeat(fours)}aaaa🙂`);
      assert.equal(ids, [...Array(fours).fill(4), 3, 0, 2]);
    }
  }
});

test("a prefix and a suffix count wherever the file names them", async () => {
  const more = ',"continuing_subword_prefix":"##","end_of_word_suffix":"$"';
  const file = tiny('"a":0,"##b":1,"ab":2,"##b$":3,"a##b":4', '["a","##b"]', more);
  assert.equal(await idsOf(file, "abb"), [2, 3]);
});

test("a fault inside the lists is named", async () => {
  const whole = tiny(VOCAB, '"a a"');
  const faults: [string | Buffer, RegExp][] = [
    [tiny(VOCAB, '["a","b"]'), /The token "b" is not in the vocabulary/],
    [tiny(VOCAB, '"🙂 a"'), /The token "🙂a" is not in the vocabulary/],
    [tiny(`${VOCAB},`, ""), /tokenizer\.json:1:/],
    [tiny('"a":01', ""), /tokenizer\.json:1:/],
    [tiny('"\\x":0', ""), /tokenizer\.json:1:/],
    [Buffer.from(tiny('"é":0', ""), "latin1"), /not UTF-8/],
    [Buffer.from(tiny('"\xc1\xa1":0', ""), "latin1"), /not UTF-8/],
    [Buffer.from(tiny('"\xed\xa0\x80":0', ""), "latin1"), /not UTF-8/],
  ];
  for (const [file, message] of faults) assert.match(await failureOf(load(file)), message);
  const bytes = Buffer.from(whole);
  for (let end = 0; end < bytes.length; end++) assert.is(scanTokenizer(bytes.subarray(0, end)), undefined);
});

test("more words than the cache holds keep their ids", () => {
  const digits = [..."0123456789"];
  const vocab = digits.map((digit) => `"${digit}":${digit}`);
  const vocabulary = new Vocabulary(JSON.parse(tiny(vocab, "")));
  for (let number = 0; number < 100_000; number++) {
    for (const word of [`${number}`, `${number >> 1}`]) assert.is(vocabulary.words.encodeWord(word).join(""), word);
  }
});

/** A seeded vocabulary over a few letters, with merges between any of its tokens and some tokens that none makes. */
function randomModel(letters: string[], base: string[], pick) {
  const tokens = [...new Set([...letters, ...base])];
  const usable = [...new Set(letters)];
  const merges: [string, string][] = [];
  for (let count = 0; count < 40; count++) {
    const pair: [string, string] = [pick(usable), pick(usable)];
    if (tokens.includes(pair.join(""))) continue;
    tokens.push(pair.join(""));
    usable.push(pair.join(""));
    if (count % 8) merges.push(pair);
  }
  return { type: "BPE", vocab: Object.fromEntries(tokens.map((token, id) => [token, id])), merges };
}

/** Merges one pair at a time: the lowest rank first, and of equals the leftmost. */
function plainIds({ vocab, merges }, text: string) {
  const ranks = new Map(merges.map((pair, rank) => [pair.join(" "), rank]));
  const tokens = [...text];
  const rankAt = (place) => ranks.get(`${tokens[place]} ${tokens[place + 1]}`) ?? Infinity;
  const pairs = tokens.map((_, place) => rankAt(place));
  for (let least = Math.min(...pairs); least < Infinity; least = Math.min(...pairs)) {
    const place = pairs.indexOf(least);
    tokens.splice(place, 2, tokens[place] + tokens[place + 1]);
    pairs.splice(place, 2, rankAt(place));
    if (place) pairs[place - 1] = rankAt(place - 1);
  }
  return tokens.map((token) => vocab[token]);
}

const encoderOf = (model, steps = {}) => new Encoder(new Vocabulary({ ...JSON.parse(`{${STEPS}}`), ...steps, model }));

test("a word that is longer than a window merges as it would at once", () => {
  let state = 7;
  const pick = (items) => {
    state = (state * 48271) % 0x7fffffff;
    return items[state % items.length];
  };
  for (const letters of [["a"], ["a", "b"], ["a", "b"]]) {
    const model = randomModel(letters, [], pick);
    const text = Array.from({ length: 8000 }, () => pick(letters)).join("");
    assert.equal(encoderOf(model).encode(text), plainIds(model, text));
  }
});

test("so does one whose last letter decides its first token", () => {
  const letters = Array.from({ length: 6001 }, (_, index) => String.fromCharCode(0x4e00 + index));
  const merges = letters.slice(1).map((letter, index) => [letters[index], letter]);
  const tokens = [...letters, ...merges.map((pair) => pair.join(""))];
  const model = {
    type: "BPE",
    vocab: Object.fromEntries(tokens.map((token, id) => [token, id])),
    merges: merges.reverse(),
  };
  const text = letters.join("");
  assert.equal(encoderOf(model).encode(text), plainIds(model, text));
});

test("a text that outgrows the kernel's memory gives its ids, and so does the next", () => {
  const model = { type: "BPE", vocab: { a: 0, b: 1, aa: 2 }, merges: [["a", "a"]] };
  const encoder = encoderOf(model, { pre_tokenizer: { type: "ByteLevel", add_prefix_space: false } });
  const ids = encoder.encode(`${"a".repeat(4_000_001)}b`);
  assert.equal([ids.length, ids.findIndex((id) => id !== 2), ids.slice(-2)], [2_000_002, 2_000_000, [0, 1]]);
  assert.equal(encoder.encode("baaa"), [1, 2, 0]);
});

test("the kernel gives the same ids as WebAssembly, where its memory is refused, and with no WebAssembly at all", () => {
  const real = globalThis.WebAssembly;
  const { Module, Memory } = real;
  const texts = [readFileSync("README.md", "utf8"), "中文的句子，かな🙂 é\u0301 ".repeat(40), " ".repeat(9000)];
  let instances = 0;
  class Instance extends real.Instance {
    number = ++instances;
  }
  class Refused {
    constructor() {
      throw new RangeError("Out of memory");
    }
  }
  const idsWith = (api) => {
    globalThis.WebAssembly = api;
    try {
      const encoders = KINDS.map((kind) => new Encoder(new Vocabulary(read(kind))));
      return texts.map((text) => encoders.map((encoder) => encoder.encode(text).join()));
    } finally {
      globalThis.WebAssembly = real;
    }
  };
  const expected = idsWith({ Module, Memory, Instance });
  // Only a bundle has the binary.
  if (BINARY) assert.ok(instances >= KINDS.length);
  assert.equal(idsWith({ Module, Memory: Refused, Instance }), expected);
  assert.equal(idsWith(undefined), expected);
});

test("cutting a word where no merge crosses leaves its ids as they are", () => {
  let state = 24;
  const pick = (items) => {
    state = (state * 48271) % 0x7fffffff;
    return items[state % items.length];
  };
  const characters = [..."一丁七丄中乀あ aé🙂"];
  const bytes = { type: "ByteLevel", add_prefix_space: false, use_regex: false };
  const byteLetters = Array.from(LETTER_UNITS, (unit) => String.fromCharCode(unit));
  const spaces = { type: "Replace", pattern: { String: " " }, content: "▁" };
  const spellSpaces = (text) => text.replaceAll(" ", "▁");
  const kinds = [
    [{ pre_tokenizer: bytes }, spellBytes, byteLetters, {}],
    [{ pre_tokenizer: bytes }, spellBytes, byteLetters, { ignore_merges: true }],
    [{ normalizer: spaces }, spellSpaces, [], {}],
    [{ normalizer: spaces }, spellSpaces, ["<unk>"], { unk_token: "<unk>", fuse_unk: true, ignore_merges: true }],
  ] as const;
  for (let round = 0; round < 40; round++) {
    const [steps, spell, base, options] = kinds[round % kinds.length];
    const model = { ...randomModel([...spell(characters.join(""))], [...base], pick), ...options };
    const vocabulary = new Vocabulary({ ...JSON.parse(`{${STEPS}}`), ...steps, model });
    const encoder = new Encoder(vocabulary);
    for (let count = 0; count < 100; count++) {
      const text = Array.from({ length: 1 + (count % 30) }, () => pick([...characters, "?", "▁"])).join("");
      assert.equal(encoder.encode(text), vocabulary.words.encodeSpelled(spell(text)), text);
    }
  }
});

for (const kind of KINDS) {
  test(`${kind}: tokens' lengths place them where their words do`, () => {
    const vocabulary = new Vocabulary(read(kind));
    const places = new TokenPlaces(vocabulary, new Uint8Array(vocabulary.size));
    for (const [raw] of recorded(kind).texts) {
      const text = vocabulary.normalize(raw);
      const { ids, tokenAt } = places.byWords(text, true);
      const quick = places.locate(text, true, ids);
      for (const { 0: character, index } of text.matchAll(/./gsu)) {
        const last = index + character.length - 1;
        assert.equal(
          [quick(index, "first"), quick(last, "last")],
          [tokenAt(index, "first"), tokenAt(last, "last")],
          text,
        );
      }
    }
  });
}

test("bytes are those of UTF-8, with U+FFFD for a lone surrogate", () => {
  const text = "\0\x7f\x80\u07ff\u0800\ud7ff\udc00\ud800\ue000\uffff\u{10000}\u{10ffff}\ud800";
  const bytes: number[] = [];
  forEachByte(new Spelling().append(text), (byte) => bytes.push(byte));
  assert.equal(bytes, [...Buffer.from(text)]);
  assert.is(utf8Length(text), bytes.length);
});

test.run();
