import type { Origin } from "../../runtime/values/origin.ts";
import type { Run } from "./span.ts";
import type { Rendering } from "./tracer.ts";

/** The index of the message whose data a run is. Roles don't count: they print in headers, not in turns. */
function messageOf({ origin: { head } }: Run): number | undefined {
  return head[0] === "messages" && head[2] !== "role" ? (head[1] as number) : undefined;
}

/** The index of the first of some runs, which are in order, that starts at or after `offset`. */
function indexFrom(runs: Run[], offset: number): number {
  let index = 0;
  for (let high = runs.length; index < high; ) {
    const middle = (index + high) >> 1;
    if (runs[middle].start < offset) index = middle + 1;
    else high = middle;
  }
  return index;
}

/** Pairs the runs of each origin in their order, and gives the ends of the pair that is last among `others`. */
function lastSharedEnds(own: Run[], others: Run[]): [own: number, other: number] | undefined {
  if (!own.length || !others.length) return undefined;
  if (own.length === others.length && own.every((run, at) => run.origin === others[at].origin))
    return [own[own.length - 1].end, others[others.length - 1].end];
  // A template may cut the reasoning out of an earlier turn's text, and print both parts of it in the last.
  const [lastOwn, lastOther] = [own[own.length - 1], others[others.length - 1]];
  const isSameRun = ({ origin, start, end }: Run): boolean =>
    origin === lastOwn.origin && end - start === lastOwn.end - lastOwn.start;
  if (others.length > own.length && others.find(isSameRun) === lastOther) return [lastOwn.end, lastOther.end];
  const unpaired = new Map<Origin, Run[]>();
  for (const run of own.toReversed())
    (unpaired.get(run.origin) ?? unpaired.set(run.origin, []).get(run.origin))?.push(run);
  let ends: [number, number] | undefined;
  for (const other of others) {
    const match = unpaired.get(other.origin)?.pop();
    if (match) ends = [match.end, other.end];
  }
  return ends;
}

/** A rendering, with the runs of its messages sorted by message. */
export class ChatView {
  readonly text: string;
  private readonly runs: Run[] = [];
  private readonly byMessage: Run[][] = [];

  constructor({ text, runs }: Rendering) {
    this.text = text;
    for (const run of runs) {
      const message = messageOf(run);
      if (message === undefined) continue;
      this.runs.push(run);
      if (this.byMessage[message]) this.byMessage[message].push(run);
      else this.byMessage[message] = [run];
    }
  }

  runsOf(message: number): Run[] {
    return this.byMessage[message] ?? [];
  }

  /** Where a message's first data at or after `offset` starts; Infinity if it has none. */
  startOfData(message: number, offset: number): number {
    const runs = this.runsOf(message);
    return runs[indexFrom(runs, offset)]?.start ?? Number.POSITIVE_INFINITY;
  }

  /** The first run at or after `offset` that belongs to a message which `accepts` says yes to. */
  firstRun(offset: number, accepts: (message: number) => boolean, until = this.text.length): Run | undefined {
    const { runs } = this;
    for (let index = indexFrom(runs, offset); index < runs.length && runs[index].start < until; index++) {
      if (accepts(messageOf(runs[index]) as number)) return runs[index];
    }
    return undefined;
  }

  /**
   * The same place in this text and in a probe's: the end of the last data that both print, from messages `last` back
   * to `first`. Lining up there, and not at the start, is what copes with templates that rewrite earlier turns.
   */
  alignWith(probe: ChatView, last: number, first: number): [own: number, other: number] | undefined {
    for (let message = last; message >= first; message--) {
      const ends = lastSharedEnds(this.runsOf(message), probe.runsOf(message));
      if (ends) return ends;
    }
    return undefined;
  }
}
