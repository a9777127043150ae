// The ids of the server's replies, as a tree: a reply holds only the ids that follow those of the reply it went on from.
import { createHash } from "node:crypto";
import type { Turn } from "./history.ts";

export interface KeptReply {
  key: string;
  /** The reply that its prompt went on from. */
  parent?: KeptReply;
  /** The number of messages up to and with it. */
  turns: number;
  /** The number of ids up to and with it, and their digest. */
  length: number;
  digest: string;
  /** Those after its parent's. They are dropped when it expires. */
  ids?: Uint32Array;
  /** The digests of the reasoning of the messages after its parent, by their places. */
  thoughts: Map<number, string>;
  callIds: Set<string>;
  wroteCallIds?: boolean;
  /** What it costs without its ids. */
  bytes: number;
}

/** Estimates of what V8 takes for a reply's objects and digests, and for each entry of its map and set. */
const REPLY_BYTES = 1200;
const ENTRY_BYTES = 150;
/** The part of the memory that is for expired replies. */
const EXPIRED_SHARE = 1 / 4;

/** A reply, and then each one that it went on from. */
function lineageOf(reply: KeptReply | undefined): KeptReply[] {
  const lineage: KeptReply[] = [];
  for (let next = reply; next; next = next.parent) lineage.push(next);
  return lineage;
}

const thoughtsOf = (reply: KeptReply | undefined): [number, string][] =>
  lineageOf(reply).flatMap(({ thoughts }) => [...thoughts]);

/** Reasoning may be left out, but not changed or added. */
function hasSameReasoning(reply: KeptReply, turns: Turn[]): boolean {
  const known = new Map(thoughtsOf(reply));
  return turns.every(({ thought }, place) => !thought || thought === known.get(place));
}

function countOwnCallIds(reply: KeptReply, turns: Turn[]): number {
  return lineageOf(reply).flatMap((one) => turns[one.turns - 1].callIds.filter((id) => one.callIds.has(id))).length;
}

/** Replies in the order of their last use, and their size. */
class Shelf {
  readonly #sizes = new Map<KeptReply, number>();
  #bytes = 0;

  constructor(private readonly mostBytes: number) {}

  get bytes(): number {
    return this.#bytes;
  }

  put(reply: KeptReply): void {
    const size = reply.bytes + (reply.ids?.byteLength ?? 0);
    this.remove(reply);
    this.#sizes.set(reply, size);
    this.#bytes += size;
  }

  remove(reply: KeptReply): void {
    this.#bytes -= this.#sizes.get(reply) ?? 0;
    this.#sizes.delete(reply);
  }

  /** Takes off the oldest until the rest fit. */
  *overflow(): Generator<KeptReply> {
    for (const reply of this.#sizes.keys()) {
      if (this.#bytes <= this.mostBytes) return;
      this.remove(reply);
      yield reply;
    }
  }
}

export class KeptReplies {
  readonly #byKey = new Map<string, KeptReply[]>();
  readonly #live: Shelf;
  /** A reply stays known for a while without its ids, so that a later one with the same text isn't taken for it. */
  readonly #expired: Shelf;

  constructor(mostBytes: number) {
    this.#live = new Shelf(mostBytes * (1 - EXPIRED_SHARE));
    this.#expired = new Shelf(mostBytes * EXPIRED_SHARE);
  }

  get bytes(): number {
    return this.#live.bytes + this.#expired.bytes;
  }

  has({ key }: Turn): boolean {
    return this.#byKey.has(key);
  }

  /** The replies that the last of the turns may be. Call ids tell apart those with the same text and reasoning. */
  find(turns: Turn[]): KeptReply[] {
    const alike = this.#byKey.get(turns[turns.length - 1].key)?.filter((one) => hasSameReasoning(one, turns)) ?? [];
    const counts = alike.map((reply) => countOwnCallIds(reply, turns));
    const most = counts.reduce((a, b) => Math.max(a, b), 0);
    return alike.filter((_, place) => counts[place] === most);
  }

  /** All ids up to the reply's end, or undefined if it has expired. */
  idsOf(reply: KeptReply): number[] | undefined {
    if (!reply.ids) return undefined;
    const all = new Uint32Array(reply.length);
    for (const { ids = [], length } of lineageOf(reply)) all.set(ids, length - ids.length);
    return Array.from(all);
  }

  /** `turns` ends with the reply, and `ids` are its prompt's and its own. They start with those of `from`, if given. */
  add(turns: Turn[], ids: number[], from?: KeptReply): void {
    const { key, callIds, wroteCallIds } = turns[turns.length - 1];
    const all = Uint32Array.from(ids);
    const digest = createHash("sha256").update(all).digest("base64");
    const alike = this.#byKey.get(key) ?? [];
    const twin = alike.find((other) => other.digest === digest);
    const reply: KeptReply = twin ?? {
      key,
      turns: turns.length,
      length: all.length,
      digest,
      thoughts: new Map(),
      callIds: new Set(),
      wroteCallIds,
      bytes: 0,
    };
    if (!twin) this.#byKey.set(key, [...alike, reply]);
    if (!reply.ids) {
      this.#expired.remove(reply);
      // The earlier reply may have expired while this one was written.
      reply.parent = from?.ids && from;
      reply.ids = all.slice(reply.parent?.length);
      reply.thoughts = new Map(reply.parent ? [] : thoughtsOf(from));
    }
    for (const [place, { thought }] of turns.entries())
      if (thought && place >= (reply.parent?.turns ?? 0)) reply.thoughts.set(place, thought);
    for (const id of callIds) reply.callIds.add(id);
    const idBytes = [...reply.callIds].reduce((sum, id) => sum + 2 * id.length, 0);
    reply.bytes = REPLY_BYTES + ENTRY_BYTES * (reply.thoughts.size + reply.callIds.size) + idBytes;
    // Each reply is thus newer than those that go on from it, and never expires before them.
    for (const used of lineageOf(reply)) this.#live.put(used);
    this.#makeRoom();
  }

  #makeRoom(): void {
    for (const reply of this.#live.overflow()) {
      reply.ids = undefined;
      this.#expired.put(reply);
    }
    for (const reply of this.#expired.overflow()) {
      const others = this.#byKey.get(reply.key)?.filter((other) => other !== reply) ?? [];
      if (others.length) this.#byKey.set(reply.key, others);
      else this.#byKey.delete(reply.key);
    }
  }
}
