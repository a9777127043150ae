// Reads rendered text back into a chat. One pass counts every way to cut the text, and only a sole way is trusted.
import type { Message, Request } from "../../runtime/chat/request.ts";
import type { Grammar } from "./grammar.ts";
import { DEFAULT_TOKENS, type Role } from "./table.ts";

/** A place where a message's content may start, and a way to get there. */
interface Start {
  role: Role;
  at: number;
  previous?: Cut;
}

/** A content from its start to `end`. */
interface Cut {
  start: Start;
  end: number;
  /** Where two ways to get here differ, if there are two. */
  doubt?: number;
}

/** The occurrences of one string, visited in order. */
class Finder {
  at = -1;

  constructor(
    private readonly text: string,
    readonly sought: string,
  ) {
    this.advance();
  }

  advance(): void {
    const found = this.text.indexOf(this.sought, this.at + 1);
    this.at = found < 0 ? Number.POSITIVE_INFINITY : found;
  }
}

const quoted = (texts: string[]): string => [...new Set(texts)].map((text) => JSON.stringify(text)).join(" or ");
const earliest = <T extends { at: number }>(all: T[]): T =>
  all.reduce((one, other) => (other.at < one.at ? other : one));

class Reader {
  private readonly markers: Finder[];
  /** The starts that no marker has yet cut off, by role. */
  private readonly open: Record<Role, Start[]> = { system: [], user: [], assistant: [] };
  private lastMarker = -1;
  private furthest?: Start;

  constructor(
    private readonly text: string,
    private readonly grammar: Grammar,
  ) {
    this.markers = grammar.markers.map((marker) => new Finder(text, marker));
  }

  private add(start: Start): void {
    const open = this.open[start.role];
    // An empty system message that leaves no trace is no second reading.
    const afterNothing = start.previous?.start.role === "system" && start.previous.end === start.previous.start.at;
    if (afterNothing && open.some(({ at, previous }) => at === start.at && !previous)) return;
    open.push(start);
    if (!this.furthest || start.at > this.furthest.at) this.furthest = start;
  }

  /** The content of this role that ends at `end`, if one can. `end` never goes back from one call to the next. */
  private cut(role: Role, end: number): Cut | undefined {
    for (const marker of this.markers) {
      for (; marker.at + marker.sought.length <= end; marker.advance()) {
        this.lastMarker = Math.max(this.lastMarker, marker.at);
      }
    }
    const live = this.open[role].filter(({ at }) => at > this.lastMarker);
    // The latest two are enough to know that there is more than one, which keeps the work linear.
    const [start, rival] = live.filter(({ at }) => at <= end).sort((a, b) => b.at - a.at);
    this.open[role] = live.filter((one) => one.at > end || one === start || one === rival);
    return start && { start, end, doubt: start.previous?.doubt ?? rival?.at };
  }

  private begin(): void {
    const { bos_token } = DEFAULT_TOKENS;
    for (const { to, text } of this.grammar.openings) {
      // Datasets often leave the first token to the tokenizer.
      const opening =
        text.startsWith(bos_token) && !this.text.startsWith(bos_token) ? text.slice(bos_token.length) : text;
      if (this.text.startsWith(opening)) this.add({ role: to, at: opening.length });
    }
  }

  /** Where a closing starts, or -1. Whitespace after its last visible character is often lost or added. */
  private placeOf(closing: string): number {
    const [text, ending] = closing.trim() ? [this.text.trimEnd(), closing.trimEnd()] : [this.text, closing];
    return text.endsWith(ending) ? text.length - ending.length : -1;
  }

  /** The last content of each way to read the whole text. */
  readings(): (Cut & { prompts: boolean })[] {
    this.begin();
    const joints = this.grammar.joints.map(({ from, to, text }) =>
      Object.assign(new Finder(this.text, text), { from, to }),
    );
    const passJoints = (until: number): void => {
      for (let joint = earliest(joints); joint.at <= until; joint = earliest(joints)) {
        const previous = this.cut(joint.from, joint.at);
        if (previous) this.add({ role: joint.to, at: joint.at + joint.sought.length, previous });
        joint.advance();
      }
    };
    const closings = this.grammar.closings.map((closing) => ({ ...closing, at: this.placeOf(closing.text) }));
    const readings = closings
      .sort((a, b) => a.at - b.at)
      .flatMap(({ from, at, prompts }) => {
        passJoints(at);
        const last = this.cut(from, at);
        return last ? { ...last, prompts } : [];
      });
    passJoints(this.text.length);
    return readings;
  }

  /** Why there is no reading. */
  obstacle(): string {
    const { text, grammar, furthest } = this;
    if (!furthest)
      return `doesn't fit the format: it must start with ${quoted(grammar.openings.map((one) => one.text))}`;
    const stray = grammar.markers
      .map((marker) => ({ marker, at: text.indexOf(marker, furthest.at) }))
      .filter(({ at }) => at >= 0);
    if (stray.length) {
      const { marker, at } = earliest(stray);
      const place = `${JSON.stringify(marker)} at character ${at + 1}`;
      return `is ambiguous: ${place} is either part of the ${furthest.role} message or a delimiter out of place`;
    }
    const closing = grammar.closings.find(({ from }) => from === furthest.role);
    const next = closing ? [closing] : grammar.joints.filter(({ from }) => from === furthest.role);
    const expected = quoted(next.map((one) => one.text));
    return `doesn't fit the format: the ${furthest.role} message at character ${furthest.at + 1} is not followed by ${expected}`;
  }
}

/** The one chat that `text` shows. Otherwise it throws an error that starts with `label` and says why. */
export function readChat(text: string, grammar: Grammar, label: string): Request {
  const reader = new Reader(text, grammar);
  const [last, rival] = reader.readings();
  if (!last) throw new Error(`${label} ${reader.obstacle()}`);
  const doubt = last.doubt ?? (rival && last.end);
  if (doubt !== undefined) {
    throw new Error(`${label} is ambiguous: from character ${doubt + 1} on, it can be read as more than one chat`);
  }
  const messages: Message[] = [];
  for (let cut: Cut | undefined = last; cut; cut = cut.start.previous) {
    messages.push({ role: cut.start.role, content: text.slice(cut.start.at, cut.end) });
  }
  messages.reverse();
  const [first, second] = messages;
  // The format adds that one by itself.
  const isDefault = first.role === "system" && first.content === grammar.defaultSystem;
  if (isDefault && second && second.role !== "system") messages.shift();
  return last.prompts ? { messages, add_generation_prompt: true } : { messages };
}
