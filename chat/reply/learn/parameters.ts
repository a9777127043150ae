// Derives how a template writes arguments one by one. The tags or quotes around a value may depend on its type.

import type { Fields } from "../../../runtime/values/fields.ts";
import { KEYS, VALUES } from "../../probe/words.ts";
import { HOLE, sequenceOf, sharedEnd } from "../format/pattern.ts";
import { choice, type Dialect, type Form, type JsonType, type Parameters, type Sequence } from "../format/tree.ts";

/** A value of a type, and what it may be printed as. */
type Sample = [type: JsonType, value: unknown, printed: RegExp];

const SAMPLES: Sample[] = [
  ["string", VALUES[0], new RegExp(HOLE.value)],
  ["number", 73519, /73519/],
  ["number", 7351.5, /7351\.5/],
  ["boolean", true, /true(?!")|True/],
  ["null", null, /null(?!")|None/],
  ["array", [73519, "zq"], /\[\s*73519,[^\]]*\]/],
  ["object", { zq: 73519 }, /\{[^{}]*73519\s*\}/],
];

/** A form, while its parts are still patterns. */
type Draft = Omit<Form, "before" | "next" | "last"> & Record<"lead" | "before" | "next" | "last", string>;

interface Renderer {
  render(calls: Fields[]): string | undefined;
}

/** Where an object's members are tags with their key in both, so are a list's items, under one key. */
function learnTags(render: (value: unknown) => string | undefined, { lead, before, last }: Draft): Dialect["tags"] {
  const around = (value: unknown): string[] =>
    render(value)
      ?.slice(lead.length + 1 + before.length, -last.length)
      .split(HOLE.value) ?? [];
  const [[open, close], [first]] = [around({ [KEYS[1]]: VALUES[0] }), around([VALUES[0]])];
  if (!first || !close?.includes(HOLE.key) || !open.includes(HOLE.key)) return undefined;
  const item = first.slice(open.indexOf(HOLE.key), first.length - open.length + open.indexOf(HOLE.key) + 1);
  return first === open.replace(HOLE.key, item)
    ? { open: sequenceOf(open), close: sequenceOf(close), item }
    : undefined;
}

/** `start` is all that stands before the parameters, and `end` all that follows the call. */
export function learnParameters(samples: Renderer, start: string, end: string): Parameters | undefined {
  const render = (values: Fields): string | undefined => {
    const text = samples.render([values]);
    return text?.startsWith(start) && text.endsWith(end)
      ? text.slice(start.length, text.length - end.length)
      : undefined;
  };
  const learnForm = ([type, value, printed]: Sample): Draft[] => {
    const both = render({ [KEYS[0]]: value, [KEYS[1]]: value }) ?? "";
    const [head, gap, last] = both.split(printed);
    if (last === undefined || !head.includes(HOLE.key) || !gap.includes(HOLE.key)) return [];
    const [lead, before] = [head.slice(0, head.indexOf(HOLE.key)), head.slice(head.indexOf(HOLE.key) + 1)];
    const dialect = { python: /True|None|'/.test(printed.exec(both)?.[0] ?? "") };
    const next = gap.slice(0, gap.length - before.length - 1);
    return [{ types: [type], spelling: "typed", dialect, lead, before, next, last }];
  };
  const [[text], ...others] = SAMPLES.map(learnForm);
  if (!text) return undefined;
  const byStart = new Map([[text.before, text]]);
  for (const form of others.flat()) {
    const alike = byStart.get(form.before);
    if (!alike) byStart.set(form.before, form);
    else {
      alike.types.push(...form.types);
      alike.dialect.python ||= form.dialect.python;
    }
  }
  const tags = learnTags((value) => render({ [KEYS[0]]: value }), text);
  if (tags) {
    text.dialect.tags = tags;
    text.types.push("array", "object");
  }
  if (byStart.size > 1 && text.types.length === 1) text.spelling = "text";
  const forms = [...byStart.values()].sort((a, b) => b.before.length - a.before.length);
  // Some templates wrap only a text of several lines.
  const [wrapped] = learnForm(["string", `${VALUES[0]}\n${VALUES[0]}`, new RegExp(`${HOLE.value}\n${HOLE.value}`)]);
  if (wrapped && !byStart.has(wrapped.before)) forms.unshift({ ...wrapped, spelling: "text" });
  if (text.lead.trim() === "(" && /^\s*=/.test(text.before)) {
    const [next, last] = [text.next, text.last].map((pattern) => pattern.replace(/^["']/, ""));
    const types = SAMPLES.map(([type]) => type);
    // A template that puts quotes around a string and escapes nothing in it means a backslash as it stands.
    const isRaw = /["']$/.test(text.before) && !!render({ [KEYS[0]]: "a\\b" })?.includes("a\\b");
    const dialect = { python: true };
    forms.splice(isRaw ? 1 : 0, 0, {
      ...text,
      types,
      spelling: "literal",
      dialect,
      before: "=",
      next: next.includes(",") ? next : ",",
      last,
    });
  }
  const formOf = ({ lead: _, before, next, last, ...rest }: Draft): Form => ({
    ...rest,
    before: sequenceOf(before),
    next: sequenceOf(next),
    last: sequenceOf(last),
  });
  const empty = render({}) ?? text.last;
  const head = text.lead.slice(0, sharedEnd(text.lead, empty)).replace(/>.*/s, ">");
  const rest = (pattern: string): Sequence => sequenceOf(pattern.slice(sharedEnd(pattern, head)));
  return {
    lead: sequenceOf(text.lead),
    empty: sequenceOf(empty),
    afterName: { head: sequenceOf(head), lead: rest(text.lead), empty: rest(empty) },
    forms: choice(forms.map(formOf)),
  };
}
