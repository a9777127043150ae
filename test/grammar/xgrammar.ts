// XGrammar over a vocabulary of single characters: whether a grammar takes a text, and random texts that it takes.
import { Random } from "../../conformance/differential/random.ts";
import { Recognizer } from "../../inference/sampling/grammar/recognizer.ts";
import { END } from "../../inference/sampling/grammar/token-trie.ts";
import { loadXGrammar } from "../../inference/sampling/grammar/xgrammar.ts";

const { TokenizerInfo, GrammarCompiler, GrammarMatcher } = await loadXGrammar();

const ASCII = Array.from({ length: 95 }, (_, place) => String.fromCharCode(32 + place));
const VOCABULARY = ["<end of reply>", ...ASCII, ..."\n\t\x01\x02é日😀｜▁◁▷助手："];
const IDS = [...VOCABULARY.keys()];
const compiler = await GrammarCompiler.createGrammarCompiler(
  await TokenizerInfo.createTokenizerInfo(VOCABULARY, "raw", false, VOCABULARY.length, [0]),
  false,
);

/** Characters that end strings, values and calls come often, so that a walk ends. */
const CLOSERS = new Set("\"'}]),<>/|\n");

export function recognizes(tag, text) {
  const recognizer = new Recognizer(tag);
  return [...Buffer.from(text), END].every((byte) => recognizer.accept(byte));
}

async function compile(tag) {
  const grammar = await compiler.compileStructuralTag(tag);
  const matcher = await GrammarMatcher.createGrammarMatcher(grammar);
  return {
    accepts(text) {
      matcher.reset();
      const isTaken = matcher._acceptString(text) && matcher.acceptToken(0);
      if (tag.format.type !== "any_text" && recognizes(tag, text) !== isTaken)
        throw new Error(`XGrammar ${isTaken ? "takes" : "refuses"} ${JSON.stringify(text)}, unlike our recognizer`);
      return isTaken;
    },
    /** `hints` are texts that the walk tries whole at times, such as a closing tag. Undefined if it doesn't end. */
    async walk(seed, hints = [], most = 3000) {
      const random = new Random(seed, 0);
      let text = "";
      matcher.reset();
      while (text.length < most) {
        const hint = hints.length && random.chance(0.15) ? random.pick(hints) : "";
        if (hint && matcher._acceptString(hint)) text += hint;
        const mask = await matcher.getNextTokenBitmask();
        const allowed = IDS.filter((id) => mask[id >> 5] & (1 << (id & 31)));
        if (allowed[0] === 0 && (allowed.length === 1 || random.chance(0.7))) return text;
        const closers = allowed.filter((id) => CLOSERS.has(VOCABULARY[id]));
        const id = random.pick(closers.length && random.chance(0.35) ? closers : allowed.filter(Boolean));
        if (!matcher.acceptToken(id)) throw new Error(`The grammar leads nowhere after ${JSON.stringify(text)}`);
        text += VOCABULARY[id];
      }
      return undefined;
    },
  };
}

/** Works out the answer for the same arguments only once. */
function memoized(answer) {
  const known = new Map();
  return (...values) => {
    const key = JSON.stringify(values);
    if (!known.has(key)) known.set(key, answer(...values));
    return known.get(key);
  };
}

/** Many templates have the same grammar, and compiling it takes far longer than all else. Walks must not overlap. */
export const compiled = memoized(async (tag) => {
  const { accepts, walk } = await compile(tag);
  return { accepts: memoized(accepts), walk: memoized(walk) };
});
