// Reads a structural tag, in the EBNF that chatc writes, as state machines over bytes. Nothing is unrolled.
import type { StructuralTag } from "../../../chat/reply/constraints.ts";
import { utf8 } from "../../tokenizer/utf8.ts";

export type State = number | bigint;
/** Once `symbol` has matched, the machine is in the state `after`. */
export type Move = [symbol: Term, after: State, mustConsume?: boolean];
/** Every machine starts in the state 0. */
export type Machine = (state: State) => { mayEnd: boolean; moves: Move[] };
export type Term = Machine | { has(byte: number): boolean };

const between = (first: number, last = first): Term => ({ has: (byte) => first <= byte && byte <= last });

const sequence =
  (parts: Term[]): Machine =>
  (state) => {
    const part = parts[Number(state)];
    return { mayEnd: !part, moves: part ? [[part, Number(state) + 1]] : [] };
  };

const either =
  (options: Term[]): Machine =>
  (state) => ({ mayEnd: state === 1, moves: state ? [] : options.map((option) => [option, 1]) });

const repeated =
  (item: Term, least: number, most: number): Machine =>
  (state) => {
    const after = Number.isFinite(most) ? Number(state) + 1 : Math.min(Number(state) + 1, least);
    return { mayEnd: state >= least, moves: state < most ? [[item, after, state >= least]] : [] };
  };

const DONE = -1;

/** See `inAnyOrder` in chat/reply/grammar/ebnf.ts. The state has a bit for each member that has been written. */
function inAnyOrder(requiredCount: number, parts: Term[]): Machine {
  const count = parts.length >> 1;
  const extras: Term | undefined = parts[2 * count];
  const [required, all] = [requiredCount, count].map((bits) => (1n << BigInt(bits)) - 1n);
  return (state) => {
    if (state === DONE) return { mayEnd: true, moves: [] };
    const written = BigInt(state);
    const moves: Move[] = extras && (written & required) === required ? [[extras, DONE]] : [];
    for (let place = 0; place < count; place++) {
      const after = written | (1n << BigInt(place));
      if (after === written) continue;
      if (after !== all || extras) moves.push([parts[2 * place], after]);
      if ((after & required) === required) moves.push([parts[2 * place + 1], DONE]);
    }
    return { mayEnd: false, moves };
  };
}

/** Free text, in which `content` follows each `trigger`. The state is how much of the trigger the text ends with. */
function triggered(trigger: Uint8Array, content: Term, stopsAfterFirst: boolean): Machine {
  const matchedAfter = (matched: number, byte: number): number => {
    const text = [...trigger.subarray(0, matched), byte];
    const start = text.findIndex((_, from) => text.slice(from).every((one, place) => one === trigger[place]));
    return start < 0 ? 0 : text.length - start;
  };
  const own = new Set(trigger);
  const moves = Array.from(trigger, (_, matched): Move[] => [
    [{ has: (byte) => !own.has(byte) }, 0],
    ...[...own].map((byte): Move => [between(byte), matchedAfter(matched, byte)]),
  ]);
  return (state) =>
    state === trigger.length
      ? { mayEnd: false, moves: [[content, stopsAfterFirst ? DONE : 0]] }
      : { mayEnd: true, moves: moves[Number(state)] ?? [] };
}

const TAIL = between(0x80, 0xbf);
/** The well-formed sequences of UTF-8 that have several bytes. */
const BEYOND_ASCII = either(
  [
    [between(0xc2, 0xdf), TAIL],
    [between(0xe0), between(0xa0, 0xbf), TAIL],
    [either([between(0xe1, 0xec), between(0xee, 0xef)]), TAIL, TAIL],
    [between(0xed), between(0x80, 0x9f), TAIL],
    [between(0xf0), between(0x90, 0xbf), TAIL, TAIL],
    [between(0xf1, 0xf3), TAIL, TAIL, TAIL],
    [between(0xf4), between(0x80, 0x8f), TAIL, TAIL],
  ].map(sequence),
);

/** A class lists only ASCII, and one that is negated has all else. */
function classOf(source: string): Term {
  const pattern = new RegExp(source);
  const ascii: Term = { has: (byte) => byte < 0x80 && pattern.test(String.fromCharCode(byte)) };
  return source.startsWith("[^") ? either([ascii, BEYOND_ASCII]) : ascii;
}

const BYTES = Array.from({ length: 256 }, (_, byte) => between(byte));
const WORDS = /"(?:\\.|[^"\\])*"|\[[^\]]*\]|\{[\d,]+\}|@\d+\(|\w+|\S/gs;
const COUNTS: Record<string, string> = { "?": "{0,1}", "*": "{0,}", "+": "{1,}" };

function readGrammar(grammar: string): Machine {
  const bodies = new Map(grammar.split("\n").map((line) => [line.split(" ", 1)[0], line.slice(line.indexOf("=") + 1)]));
  const rules = new Map<string, Machine>();

  /** A rule is read when a reply first reaches it. */
  function ruleOf(name: string): Machine {
    let body: Machine | undefined;
    const read: Machine = (state) => {
      body ??= readOptions((bodies.get(name)?.match(WORDS) ?? ["[]"]).reverse());
      return body(state);
    };
    return rules.get(name) ?? (rules.set(name, read) && read);
  }

  /** `words` is a stack, with the next word last. The closing bracket is taken too. */
  function readOptions(words: string[]): Machine {
    const options = [sequence(readParts(words))];
    while (words.pop() === "|") options.push(sequence(readParts(words)));
    return options.length > 1 ? either(options) : options[0];
  }

  function readParts(words: string[]): Term[] {
    const parts: Term[] = [];
    while (!/^[|)]$/.test(words.at(-1) ?? ")")) {
      const word = words.pop() as string;
      const count = /^\{(\d+)(,?)(\d*)/.exec(word.length === 1 ? (COUNTS[word] ?? "") : word);
      if (count) {
        const [, least, comma, most] = count;
        parts.push(repeated(parts.pop() as Term, Number(least), Number(comma ? most || "Infinity" : least)));
      } else if (word[0] === "@") {
        parts.push(inAnyOrder(Number(word.slice(1, -1)), readParts(words)));
        words.pop();
      } else if (word[0] === '"') parts.push(sequence(Array.from(utf8(JSON.parse(word)), (byte) => BYTES[byte])));
      else parts.push(word === "(" ? readOptions(words) : word[0] === "[" ? classOf(word) : ruleOf(word));
    }
    return parts;
  }
  return ruleOf("root");
}

type Format = StructuralTag["format"];

export function machineOf(format: Format): Machine {
  if (format.type === "sequence") return sequence((format.elements as Format[]).map(machineOf));
  if (format.type === "grammar") return readGrammar(format.grammar as string);
  const [{ begin, content }] = format.tags as { begin: string; content: Format }[];
  return triggered(utf8(begin), machineOf(content), format.stop_after_first === true);
}
