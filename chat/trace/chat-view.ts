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

/** A rendering, with the runs of its messages sorted by message. */
export class ChatView {
  readonly text: string;
  private readonly runs: Run[] = [];
  private readonly byMessage = new Map<number, Run[]>();

  constructor({ text, runs }: Rendering) {
    this.text = text;
    for (const run of runs) {
      const message = messageOf(run);
      if (message === undefined) continue;
      this.runs.push(run);
      (this.byMessage.get(message) ?? this.byMessage.set(message, []).get(message))?.push(run);
    }
  }

  runsOf(message: number): Run[] {
    return this.byMessage.get(message) ?? [];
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
      const mine = new Map<Origin, Run[]>();
      for (const run of this.runsOf(message).toReversed())
        (mine.get(run.origin) ?? mine.set(run.origin, []).get(run.origin))?.push(run);
      const pairs = probe.runsOf(message).map((run) => [mine.get(run.origin)?.pop(), run]);
      const [own, other] = pairs.findLast(([match]) => match) ?? [];
      if (own && other) return [own.end, other.end];
    }
    return undefined;
  }
}
