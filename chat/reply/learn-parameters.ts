// Derives how a template writes arguments one by one. The tags or quotes around a value may depend on its type.
import type { Fields } from "../probe/prober.ts";
import { KEYS, VALUES } from "../probe/words.ts";
import type { Form, ParameterFormat } from "./parameters.ts";
import { HOLE } from "./pattern.ts";

/** A value of each type, and what it may be printed as. */
const SAMPLES: [unknown, RegExp][] = [
  [VALUES[0], new RegExp(HOLE.value)],
  [73519, /73519/],
  [7351.5, /7351\.5/],
  [true, /true(?!")|True/],
  [null, /null(?!")|None/],
  [[73519], /\[\s*73519\s*\]/],
  [{ zq: 73519 }, /\{[^{}]*73519\s*\}/],
];

interface Renderer {
  render(calls: Fields[]): string | undefined;
}

/** `start` is all that stands before the parameters, and `end` all that follows the call. */
export function learnParameters(samples: Renderer, start: string, end: string): ParameterFormat | undefined {
  const render = (values: Fields): string | undefined => {
    const text = samples.render([values]);
    return text?.startsWith(start) && text.endsWith(end)
      ? text.slice(start.length, text.length - end.length)
      : undefined;
  };
  const learnForm = ([value, printed]: [unknown, RegExp]): (Form & { lead: string })[] => {
    const [head, gap, last] = render({ [KEYS[0]]: value, [KEYS[1]]: value })?.split(printed) ?? [];
    if (last === undefined || !head.includes(HOLE.key) || !gap.includes(HOLE.key)) return [];
    const [lead, before] = [head.slice(0, head.indexOf(HOLE.key)), head.slice(head.indexOf(HOLE.key) + 1)];
    return [{ kind: "typed", lead, before, next: gap.slice(0, gap.length - before.length - 1), last }];
  };
  const [[text], ...others] = SAMPLES.map(learnForm);
  if (!text) return undefined;
  const byStart = new Map([text, ...others.flat()].map((form) => [form.before, form]));
  const forms: Form[] = [...byStart.values()].map((form) =>
    form === text && byStart.size > 1 ? { ...form, kind: "text" } : form,
  );
  forms.sort((a, b) => b.before.length - a.before.length);
  // Some templates wrap only a text of several lines.
  const [wrapped] = learnForm([`${VALUES[0]}\n${VALUES[0]}`, new RegExp(`${HOLE.value}\n${HOLE.value}`)]);
  if (wrapped && !byStart.has(wrapped.before)) forms.unshift({ ...wrapped, kind: "text" });
  if (text.lead.trim() === "(" && /^\s*=/.test(text.before)) {
    const literal: Form = { kind: "literal", before: "=", next: ",", last: text.last.replace(/^["']/, "") };
    // A template that puts quotes around a string and escapes nothing in it means a backslash as it stands.
    const isRaw = /["']$/.test(text.before) && !!render({ [KEYS[0]]: "a\\b" })?.includes("a\\b");
    forms.splice(isRaw ? 1 : 0, 0, literal);
  }
  return { lead: text.lead, empty: render({}) ?? text.last, forms };
}
