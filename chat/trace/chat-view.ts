import type { Rendering, Span } from "./tracer.ts";

/** The index of the message whose data a span is. Roles don't count: they print in headers, not in turns. */
export function messageOf({ path }: Span): number | undefined {
  return path[0] === "messages" && path[2] !== "role" ? (path[1] as number) : undefined;
}

/** A rendering, with its spans sorted by message. */
export class ChatView {
  readonly text: string;
  private readonly byMessage = new Map<number | undefined, Span[]>();

  constructor(readonly rendering: Rendering) {
    this.text = rendering.text;
    for (const span of rendering.spans) {
      const spans = this.byMessage.get(messageOf(span)) ?? [];
      this.byMessage.set(messageOf(span), spans);
      spans.push(span);
    }
  }

  spansOf(message: number): Span[] {
    return this.byMessage.get(message) ?? [];
  }

  /** The first span at or after `offset` that belongs to a message which `accepts` says yes to. */
  firstSpan(offset: number, accepts: (message: number) => boolean, until = this.text.length): Span | undefined {
    const { spans } = this.rendering;
    let index = 0;
    for (let high = spans.length; index < high; ) {
      const middle = (index + high) >> 1;
      if (spans[middle].start < offset) index = middle + 1;
      else high = middle;
    }
    for (; index < spans.length && spans[index].start < until; index++) {
      const message = messageOf(spans[index]);
      if (message !== undefined && accepts(message)) return spans[index];
    }
    return undefined;
  }

  /**
   * The same place in this text and in a probe's: the end of the last data that both print, from messages `last` back
   * to `first`. Lining up there, and not at the start, is what copes with templates that rewrite earlier turns.
   */
  alignWith(probe: ChatView, last: number, first: number): [own: number, other: number] | undefined {
    for (let message = last; message >= first; message--) {
      const mine = new Map<Span["path"], Span[]>();
      for (const span of this.spansOf(message).toReversed())
        (mine.get(span.path) ?? mine.set(span.path, []).get(span.path))?.push(span);
      const pairs = probe.spansOf(message).map((span) => [mine.get(span.path)?.pop(), span]);
      const [own, other] = pairs.findLast(([match]) => match) ?? [];
      if (own && other) return [own.end, other.end];
    }
    return undefined;
  }
}
