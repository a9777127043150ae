// Reads a reply by a response template as transformers' `parse_response` does, for the features that chatc writes.
import { type ContentArguments, exactly, type ResponseField, type ResponseTemplate } from "./spec.ts";

type Values = Record<string, unknown>;

function search(pattern: string | undefined, text: string, from: number): RegExpExecArray | null {
  return pattern === undefined ? null : Object.assign(new RegExp(pattern, "gs"), { lastIndex: from }).exec(text);
}

function readJson(text: string, args: ContentArguments): unknown {
  const [open, close] = args.string_delims?.[0] ?? [];
  if (!open || !close) return JSON.parse(text);
  const pieces = new RegExp(
    `${exactly(open)}(.*?)${exactly(close)}|"(?:\\\\.|[^"\\\\])*"|(?<=[{,]\\s*)(\\w+)(?=\\s*:)`,
    "gs",
  );
  return JSON.parse(text.replace(pieces, (whole, string, key) => JSON.stringify(string ?? key) ?? whole));
}

function jsonOrText(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** A text becomes a value of its parameter's type, if it spells one. */
function cast(text: string, type: string | undefined): unknown {
  if (type === "boolean") return /^\s*(true|false)\s*$/i.test(text) ? /true/i.test(text) : text;
  if (type === "null") return /^\s*(null|None)\s*$/.test(text) ? null : text;
  return type === "string" ? text : jsonOrText(text);
}

function readTags(text: string, args: ContentArguments, types: Record<string, string>): Values {
  const entries = Array.from(text.matchAll(new RegExp(args.tag_pattern as string, "gs")), ({ groups = {} }) => {
    const { key, form, value } = groups;
    if (!args.value_parser_by) return [key, cast(value, types[key])];
    return [key, form in args.value_parser_by.parsers ? value : jsonOrText(value)];
  });
  return Object.fromEntries(entries);
}

function transformed(shape: unknown, scope: Values): unknown {
  if (typeof shape !== "string")
    return Object.fromEntries(Object.entries(shape as object).map(([key, inner]) => [key, transformed(inner, scope)]));
  if (!shape.startsWith("{")) return shape;
  return shape
    .slice(1, -1)
    .split(".")
    .reduce<unknown>((value, key) => (value as Values)[key], scope);
}

function readRegion(field: ResponseField, body: string, captures: Values, types: Record<string, string>): unknown {
  const { content: parser, content_args: args = {}, transform } = field;
  if (parser === "text") return body.trim();
  const content = parser === "json" ? readJson(body, args) : readTags(body, args, types);
  if (field.transform_each) return (content as Values[]).map((item) => transformed(transform, item));
  return transformed(transform, { ...captures, content });
}

/** `types` has the type of each of the tools' parameters. */
export function readResponse(
  spec: ResponseTemplate,
  prompt: string,
  reply: string,
  types: Record<string, string>,
): Values {
  const anchor = [...prompt.matchAll(new RegExp(spec.start_anchor_pattern, "gs"))].at(-1);
  const text = prompt.slice(anchor ? anchor.index + anchor[0].length : 0) + reply;
  const message: Values = {};
  function store(name: string, body: string, captures: Values = {}): void {
    const field = spec.fields[name];
    const [value, earlier] = [readRegion(field, body, captures, types), message[name]];
    if (field.join !== undefined) message[name] = earlier === undefined ? value : earlier + field.join + value;
    else message[name] = field.repeats ? [...((earlier ?? []) as unknown[]), value] : value;
  }

  for (let at = 0; at < text.length; ) {
    // The first delimiter wins, then the longest, and then one that opens a field, as the content comes last.
    const [next] = Object.entries(spec.fields)
      .flatMap(([name, field]) => {
        const match = search(field.open_pattern ?? field.close_pattern, text, at);
        return match ? [{ name, field, match }] : [];
      })
      .sort((a, b) => a.match.index - b.match.index || b.match[0].length - a.match[0].length);
    const plain = text.slice(at, next?.match.index);
    if (plain) store("content", plain);
    if (!next) break;
    const before = at;
    at = next.match.index + next.match[0].length;
    if (next.field.open_pattern) {
      const close = search(next.field.close_pattern, text, at);
      store(next.name, text.slice(at, close?.index), next.match.groups);
      at = close ? close.index + close[0].length : text.length;
    }
    if (at === before) throw new Error("The response template reads nothing here");
  }
  return message;
}
