// Text to ids: added tokens, then the normalizer, then the added tokens that are matched after it, then words.
import QuickLRU from "quick-lru";
import { badRequest } from "../../runtime/chat/request.ts";
import { type AddedToken, type Guard, type Section, TokenFinder } from "./added-tokens.ts";
import { Alignment } from "./alignment.ts";
import { byteToken } from "./bpe/bpe.ts";
import { utf8, utf8Length } from "./utf8.ts";
import type { Vocabulary } from "./vocabulary.ts";

/** An added token or the text between two, with its offsets in the prompt. */
export interface Part {
  start: number;
  end: number;
  /** The ids of each word. */
  words: (readonly number[])[];
  /** The index, among this part's ids, of the token with the first or last byte of the character at an offset. */
  tokenAt(offset: number, byte: "first" | "last"): number;
}

interface Stretch {
  ids: number[];
  first: boolean;
  /** Whether the normalizer or a merge made a control token in it, so that its ids depend on where it came from. */
  control: boolean;
}

const CACHE_BYTES = 16e6;
const ENTRY_BYTES = 200;
const CACHE_ENTRIES = 16_384;
const MOST_SALTS = 4096;

/** A slice keeps the whole of its source alive, which a cache's key must not. Joining copies it. */
const detached = (text: string): string => ` ${text}`.slice(1);

const bytesOf = (key: string, { ids }: Stretch): number => ENTRY_BYTES + 2 * key.length + 8 * ids.length;

function append(ids: number[], more: readonly number[]): void {
  for (let index = 0; index < more.length; index++) ids.push(more[index]);
}

const tokenPart = (start: number, end: number, { id }: AddedToken): Part => ({
  start,
  end,
  words: [[id]],
  tokenAt: () => 0,
});

export class Encoder {
  readonly #vocabulary: Vocabulary;
  readonly #rawTokens: TokenFinder;
  readonly #normalizedTokens: TokenFinder;
  readonly #isControl: Uint8Array;
  /** A chat repeats all but its last stretches at every turn. */
  readonly #stretches = new QuickLRU<string, Stretch>({
    maxSize: CACHE_ENTRIES,
    onEviction: (key, stretch) => (this.#stretchBytes -= bytesOf(key, stretch)),
  });
  #stretchBytes = 0;
  /** The number that stands for each salt in the keys of both caches. No salt is 0. */
  readonly #owners = new Map<string, number>();

  constructor(vocabulary: Vocabulary) {
    const { added, size } = vocabulary;
    this.#vocabulary = vocabulary;
    this.#rawTokens = new TokenFinder(added.filter((one) => !one.normalized).map((one) => [one.content, one]));
    this.#normalizedTokens = new TokenFinder(
      added.filter((one) => one.normalized).map((one) => [vocabulary.normalize(one.content), one]),
    );
    this.#isControl = new Uint8Array(size);
    for (const { id, control } of added) this.#isControl[id] = Number(control);
  }

  encode(text: string, guard?: Guard): number[] {
    const ids: number[] = [];
    for (const section of this.#rawTokens.split(text, guard)) {
      if (section.token) {
        ids.push(section.token.id);
        continue;
      }
      if (section.continues) {
        append(ids, idsOf(this.#continuingPartsOf(text, section, guard)));
        continue;
      }
      const stretch = this.#stretchOf(text, section);
      append(ids, guard && stretch.control ? idsOf(this.#partsOf(text, section, guard)) : stretch.ids);
    }
    return ids;
  }

  /** The same ids as `encode` gives, with their places in the text. */
  layOut(text: string, guard?: Guard): Part[] {
    return this.#rawTokens.split(text, guard).flatMap((section) => {
      if (section.token) return tokenPart(section.start, section.end, section.token);
      return section.continues ? this.#continuingPartsOf(text, section, guard) : this.#partsOf(text, section, guard);
    });
  }

  /**
   * Runs synchronous work, which finds in the caches only what was encoded under the same salt. A hit is quicker than a
   * miss, so a shared cache would tell one caller what another has written. Without a salt, any outer one holds.
   */
  withSalt<Result>(salt: string | undefined, work: () => Result): Result {
    if (!salt) return work();
    const { words } = this.#vocabulary;
    const outer = words.owner;
    words.owner = this.#ownerOf(salt);
    try {
      return work();
    } finally {
      words.owner = outer;
    }
  }

  emptyCaches(): void {
    this.#stretches.clear();
    this.#stretchBytes = 0;
    this.#vocabulary.words.clear();
    this.#owners.clear();
  }

  #ownerOf(salt: string): number {
    const known = this.#owners.get(salt);
    if (known) return known;
    if (this.#owners.size >= MOST_SALTS) this.emptyCaches();
    return this.#owners.set(detached(salt), this.#owners.size + 1).size;
  }

  #stretchOf(text: string, section: Section): Stretch {
    const raw = text.slice(section.start, section.end);
    const key = `${this.#vocabulary.words.owner} ${raw}`;
    // Metaspace may prefix only the start of the prompt.
    const first = section.start === 0;
    let stretch = this.#stretches.get(key);
    if (stretch?.first === first) return stretch;
    const ids: number[] = [];
    const normal = this.#vocabulary.normalize(raw);
    for (const { start, end, token } of this.#normalizedTokens.split(normal)) {
      if (token) ids.push(token.id);
      else this.#vocabulary.appendIds(normal.slice(start, end), first && start === 0, ids);
    }
    stretch = { ids, first, control: ids.some((id) => this.#isControl[id] === 1) };
    this.#remember(key, stretch);
    return stretch;
  }

  /** The cache counts only entries. When their bytes pass the limit, the oldest go until half of it is free. */
  #remember(key: string, stretch: Stretch): void {
    if (bytesOf(key, stretch) > CACHE_BYTES / 2) return;
    this.#forget(key);
    this.#stretches.set(detached(key), stretch);
    this.#stretchBytes += bytesOf(key, stretch);
    if (this.#stretchBytes <= CACHE_BYTES) return;
    for (const [oldest] of this.#stretches.entriesAscending()) {
      if (this.#stretchBytes <= CACHE_BYTES / 2) break;
      this.#forget(oldest);
    }
  }

  #forget(key: string): void {
    const stretch = this.#stretches.peek(key);
    if (!stretch) return;
    this.#stretches.delete(key);
    this.#stretchBytes -= bytesOf(key, stretch);
  }

  /** A tokenizer may put a space before a text. So this one is tokenized after a line break, whose ids are then dropped. */
  #continuingPartsOf(text: string, section: Section, guard?: Guard): Part[] {
    const shift = section.start - 1;
    const padded = `\n${text.slice(section.start, section.end)}`;
    const shifted: Guard | undefined =
      guard && ((start, end, token) => guard(Math.max(start, 1) + shift, end + shift, token));
    if (shifted) shifted.isolates = guard?.isolates;
    const [first, ...rest] = this.#partsOf(padded, { start: 0, end: padded.length }, shifted);
    const lead = idsOf(this.#partsOf("\n", { start: 0, end: 1 }));
    const ids = idsOf([first]);
    if (lead.some((id, index) => id !== ids[index])) return this.#partsOf(text, section, guard);
    const moved = ({ start, end, words, tokenAt }: Part, dropped = 0): Part => ({
      start: Math.max(start, 1) + shift,
      end: end + shift,
      words,
      tokenAt: (offset, byte) => Math.max(0, tokenAt(offset - shift, byte) - dropped),
    });
    return [moved({ ...first, words: [ids.slice(lead.length)] }, lead.length), ...rest.map((part) => moved(part))];
  }

  #partsOf(text: string, { start: base, end: limit }: Section, guard?: Guard): Part[] {
    const { normalize } = this.#vocabulary;
    const raw = text.slice(base, limit);
    const normal = normalize(raw);
    const alignment = normal === raw ? undefined : new Alignment(raw, (slice) => normalize(slice).length);
    const toPrompt = (position: number): number => base + (alignment?.offsetOf(position) ?? position);
    const toNormal = (offset: number): number => alignment?.positionOf(offset - base) ?? offset - base;
    const normalGuard: Guard | undefined =
      guard &&
      ((start, end, token) => {
        // A normalizer may start a token's spelling with a space, which says nothing of who wrote the token.
        const spaces = Math.max(0, normal.slice(start, end).search(/[^\s▁]/));
        return guard(toPrompt(start + spaces), toPrompt(end - 1) + 1, token);
      });
    // Here a cut would gain a space from a pre-tokenizer that puts one before every text.
    if (normalGuard) normalGuard.isolates = guard?.isolates && this.#vocabulary.wordsOf("a", false)[0] === "a";
    const sections = this.#normalizedTokens.split(normal, normalGuard);
    const starts = sections.map(({ start }) => (start ? toPrompt(start) : base));
    return sections.map(({ start, end, token }, index) => {
      const [from, to] = [starts[index], starts[index + 1] ?? limit];
      if (token) return tokenPart(from, to, token);
      const ownGuard: Guard | undefined = normalGuard && ((a, b, found) => normalGuard(start + a, start + b, found));
      const { words, tokenAt } = this.#wordsOf(normal.slice(start, end), base + start === 0, ownGuard);
      const tokenInPrompt: Part["tokenAt"] = (offset, byte) =>
        tokenAt(Math.max(0, (byte === "first" ? toNormal(offset) : toNormal(offset + 1) - 1) - start), byte);
      return { start: from, end: to, words, tokenAt: tokenInPrompt };
    });
  }

  /** Offsets, the guard's too, are in `text`, which is normalized. Positions count the bytes of its words. */
  #wordsOf(text: string, first: boolean, guard?: Guard): Pick<Part, "words" | "tokenAt"> {
    const vocabulary = this.#vocabulary;
    const spellings = vocabulary.wordsOf(text, first);
    const words = spellings.map((word) => vocabulary.encodeWord(word));
    const alignment = new Alignment(text, (slice) => utf8Length(vocabulary.wordsOf(slice, first).join("")));
    const isControl = (id: number): boolean => this.#isControl[id] === 1;
    if (guard && words.some((ids) => ids.some(isControl))) {
      const ends = this.#endsOf(spellings, words);
      let index = -1;
      for (const [place, ids] of words.entries()) {
        words[place] = ids.flatMap((id) => {
          index++;
          if (!isControl(id)) return id;
          const token = vocabulary.tokenOf(id) as string;
          // An unknown character is no control token, though it gets the id of one.
          if (id === vocabulary.unknownId && !spellings[place].includes(token)) return id;
          const [start, last] = [ends[index - 1] ?? 0, ends[index] - 1].map((byte) => alignment.offsetOf(byte));
          return guard(start, last + 1, token) ? id : this.#spellOut(token);
        });
      }
    }
    let ends: number[] | undefined;
    let found = 0;
    const tokenAt: Part["tokenAt"] = (offset, byte) => {
      ends ??= this.#endsOf(spellings, words);
      const position = byte === "first" ? alignment.positionOf(offset) : alignment.positionOf(offset + 1) - 1;
      while (found > 0 && ends[found - 1] > position) found--;
      while (found < ends.length - 1 && ends[found] <= position) found++;
      return found;
    };
    return { words, tokenAt };
  }

  /** The position at which each token ends. A token of unknown width misplaces no more than its own word. */
  #endsOf(spellings: string[], words: Part["words"]): number[] {
    const ends: number[] = [];
    let start = 0;
    for (const [index, ids] of words.entries()) {
      const limit = start + utf8Length(spellings[index]);
      let end = start;
      const bytes = ids.includes(this.#vocabulary.unknownId as number) ? utf8(spellings[index]) : undefined;
      for (const id of ids) {
        end = Math.min(limit, end + this.#vocabulary.widthOf(id));
        // The unknown token stands for a whole character.
        while (bytes && id === this.#vocabulary.unknownId && (bytes[end - start] & 0xc0) === 0x80) end++;
        ends.push(end);
      }
      if (ids.length) ends[ends.length - 1] = limit;
      start = limit;
    }
    return ends;
  }

  /** A control token that is also one of the model's own, as smaller tokens. */
  #spellOut(token: string): number[] {
    const vocabulary = this.#vocabulary;
    return [...token].flatMap((character) => {
      const ids = vocabulary.encodeSpelled(character);
      if (ids.every((id) => !this.#isControl[id] || id === vocabulary.unknownId)) return ids;
      return Array.from(
        utf8(character),
        (byte) =>
          vocabulary.idOf(byteToken(byte)) ??
          badRequest(`The request holds the control token ${token}, which this tokenizer can't write as plain text`),
      );
    });
  }
}

export function idsOf(parts: Part[]): number[] {
  const ids: number[] = [];
  for (const { words } of parts) for (const word of words) append(ids, word);
  return ids;
}
