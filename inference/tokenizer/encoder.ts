// Text to ids: added tokens, then the normalizer, then the added tokens that are matched after it, then words.
import { type AddedToken, type Guard, type Section, TokenFinder } from "./added-tokens.ts";
import { Alignment } from "./alignment.ts";
import { IdList } from "./id-list.ts";
import { type TokenAt, TokenPlaces } from "./token-places.ts";
import type { Vocabulary } from "./vocabulary.ts";

/** An added token or the text between two, with its offsets in the prompt. */
export interface Part {
  start: number;
  end: number;
  /** The number of its ids. */
  count: number;
  /** Takes this part's ids, and places offsets among them. Few parts are ever asked. */
  locate(ids: number[]): TokenAt;
}

export interface Layout {
  ids: number[];
  parts: Part[];
}

/** What one call reads and writes. */
interface Job {
  text: string;
  guard: Guard | undefined;
  ids: IdList;
  parts: Part[] | undefined;
}

const MOST_SALTS = 4096;
const MOST_KEPT_IDS = 1 << 18;

/** A slice keeps the whole of its source alive, which a cache's key must not. Joining copies it. */
const detached = (text: string): string => ` ${text}`.slice(1);

const locateToken: Part["locate"] = () => () => 0;

function addToken({ ids, parts }: Job, start: number, end: number, { id }: AddedToken): void {
  ids.push(id);
  parts?.push({ start, end, count: 1, locate: locateToken });
}

export class Encoder {
  readonly #vocabulary: Vocabulary;
  readonly #rawTokens: TokenFinder;
  readonly #normalizedTokens: TokenFinder | undefined;
  readonly #isControl: Uint8Array;
  readonly #places: TokenPlaces;
  /** The number that stands for each salt in the keys of both caches. No salt is 0. */
  readonly #owners = new Map<string, number>();
  #spareIds: IdList | undefined;

  constructor(vocabulary: Vocabulary) {
    const { added, size } = vocabulary;
    const normalized = added.filter((one) => one.normalized);
    this.#vocabulary = vocabulary;
    this.#rawTokens = new TokenFinder(added.filter((one) => !one.normalized).map((one) => [one.content, one]));
    if (normalized.length)
      this.#normalizedTokens = new TokenFinder(normalized.map((one) => [vocabulary.normalize(one.content), one]));
    this.#isControl = new Uint8Array(size);
    for (const { id, control } of added) this.#isControl[id] = Number(control);
    this.#places = new TokenPlaces(vocabulary, this.#isControl);
  }

  encode(text: string, guard?: Guard): number[] {
    return this.#run(text, guard, undefined);
  }

  /** The ids of the text from an offset on, as they follow others: nothing is put before them. */
  encodeFrom(text: string, from: number, guard?: Guard): number[] {
    const shifted: Guard | undefined = guard && ((start, end, token) => guard(start + from, end + from, token));
    if (shifted) shifted.isolates = guard?.isolates;
    return this.#run(text.slice(from), shifted, undefined, true);
  }

  /** The same ids as `encode` gives, with their places in the text. */
  layOut(text: string, guard?: Guard): Layout {
    const parts: Part[] = [];
    return { ids: this.#run(text, guard, parts), parts };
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
    this.#vocabulary.words.emptyCaches();
    this.#owners.clear();
  }

  #ownerOf(salt: string): number {
    const known = this.#owners.get(salt);
    if (known) return known;
    if (this.#owners.size >= MOST_SALTS) this.emptyCaches();
    return this.#owners.set(detached(salt), this.#owners.size + 1).size;
  }

  #run(text: string, guard: Guard | undefined, parts: Part[] | undefined, continues = false): number[] {
    const ids = this.#spareIds ?? new IdList();
    // A guard may throw, or encode another text.
    this.#spareIds = undefined;
    const job = { text, guard, ids, parts };
    for (const section of this.#rawTokens.split(text, guard)) {
      if (section.token) addToken(job, section.start, section.end, section.token);
      else if (section.continues || (continues && !section.start)) this.#addContinuing(job, section);
      else this.#addSection(job, section.start, section.end);
    }
    this.#vocabulary.words.release();
    if (ids.items.length <= MOST_KEPT_IDS) this.#spareIds = ids;
    return ids.take();
  }

  /** A tokenizer may put a space before a text. So this one is tokenized after a line break, whose ids are then dropped. */
  #addContinuing(job: Job, section: Section): void {
    const { text, guard, ids } = job;
    const shift = section.start - 1;
    const padded = `\n${text.slice(section.start, section.end)}`;
    const shifted: Guard | undefined =
      guard && ((start, end, token) => guard(Math.max(start, 1) + shift, end + shift, token));
    if (shifted) shifted.isolates = guard?.isolates;
    const from = ids.length;
    const parts: Part[] = [];
    this.#addSection({ text: padded, guard: shifted, ids, parts }, 0, padded.length);
    const own = ids.take(from);
    this.#addSection({ text: "\n", guard: undefined, ids, parts: undefined }, 0, 1);
    const lead = ids.take(from);
    if (lead.length > parts[0].count || lead.some((id, index) => id !== own[index])) {
      this.#addSection(job, section.start, section.end);
      return;
    }
    for (const id of own.slice(lead.length)) ids.push(id);
    for (const [index, { start, end, count, locate }] of parts.entries()) {
      const dropped = index ? [] : lead;
      job.parts?.push({
        start: Math.max(start, 1) + shift,
        end: end + shift,
        count: count - dropped.length,
        locate(kept) {
          const tokenAt = locate(dropped.concat(kept));
          return (offset, byte) => Math.max(0, tokenAt(offset - shift, byte) - dropped.length);
        },
      });
    }
  }

  /** Adds the text between two of the tokens that are matched before the normalizer. */
  #addSection(job: Job, base: number, limit: number): void {
    const { guard, ids, parts } = job;
    const raw = job.text.slice(base, limit);
    const normal = this.#vocabulary.steps.normalize(raw);
    if (!parts && !this.#normalizedTokens) {
      const from = ids.length;
      this.#appendStretch(normal, base === 0, ids);
      if (!guard || !this.#hasControl(ids, from)) return;
      ids.length = from;
    }
    this.#addPlaced(job, base, raw, normal);
  }

  /** Does the same while it keeps track of where in the prompt each part of the normalized text came from. */
  #addPlaced(job: Job, base: number, raw: string, normal: string): void {
    const { guard, ids, parts } = job;
    const { steps } = this.#vocabulary;
    const alignment = normal === raw ? undefined : new Alignment(raw, (slice) => steps.normalize(slice).length);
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
    if (normalGuard) normalGuard.isolates = guard?.isolates && steps.split("a", false)[0] === "a";
    const sections: Section[] = this.#normalizedTokens?.split(normal, normalGuard) ?? [
      { start: 0, end: normal.length },
    ];
    let to = base;
    for (const [index, { start, end, token }] of sections.entries()) {
      const from = to;
      if (parts) to = index + 1 < sections.length ? toPrompt(sections[index + 1].start) : base + raw.length;
      if (token) {
        addToken(job, from, to, token);
        continue;
      }
      const [stretch, first, before] = [normal.slice(start, end), base + start === 0, ids.length];
      this.#appendStretch(stretch, first, ids);
      let guarded: TokenAt | undefined;
      if (normalGuard && this.#hasControl(ids, before)) {
        const found = this.#places.byWords(stretch, first, (a, b, made) => normalGuard(start + a, start + b, made));
        ids.length = before;
        for (const id of found.ids) ids.push(id);
        guarded = found.tokenAt;
      }
      parts?.push({
        start: from,
        end: to,
        count: ids.length - before,
        locate: (own) => {
          const tokenAt = guarded ?? this.#places.locate(stretch, first, own);
          return (offset, byte) =>
            tokenAt(Math.max(0, (byte === "first" ? toNormal(offset) : toNormal(offset + 1) - 1) - start), byte);
        },
      });
    }
  }

  #appendStretch(text: string, first: boolean, ids: IdList): void {
    const { words } = this.#vocabulary;
    if (!text || words.recall(text, first, ids)) return;
    const from = ids.length;
    this.#vocabulary.appendIds(text, first, ids);
    words.remember(text, ids, from);
  }

  /** Whether merges have made a control token, so that the ids depend on who wrote it. */
  #hasControl({ items, length }: IdList, from: number): boolean {
    const isControl = this.#isControl;
    for (let index = from; index < length; index++) if (isControl[items[index]] === 1) return true;
    return false;
  }
}
