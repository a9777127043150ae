import { RichText, type Str } from "./kinds.ts";
import { reprText, str } from "./print.ts";
import { cut, glue, rawText, rewrite } from "./text.ts";

/** Text marked as safe for HTML. Nothing is autoescaped here, but `+` and a few methods escape the other operand. */
export class Markup extends RichText {
  readonly type = "Markup";
  readonly text: string;

  constructor(private readonly inner: Str) {
    super();
    this.text = rawText(inner);
  }

  cut(start: number, end: number): Str {
    return new Markup(cut(this.inner, start, end));
  }

  rewrite(change: (text: string) => string): Str {
    return new Markup(rewrite(this.inner, change));
  }

  withoutMarkup(): Str {
    return this.inner;
  }

  join(left: Str, right: Str): Str {
    return new Markup(glue(escapeHtml(left).withoutMarkup(), escapeHtml(right).withoutMarkup()));
  }

  override repr(): Str {
    return glue(glue("Markup(", reprText(this.inner)), ")");
  }
}

const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", "'": "&#39;", '"': "&#34;" };

export function forceEscape(value: unknown): Markup {
  return new Markup(rewrite(str(value), (text) => text.replace(/[&<>'"]/g, (found) => ENTITIES[found]), 16));
}

export function escapeHtml(value: unknown): Markup {
  return value instanceof Markup ? value : forceEscape(value);
}

export function markSafe(value: unknown): Markup {
  return new Markup(str(value));
}
