// The ways in which a reply may stray from its format and still be read. docs/reference/prompts/replies.md lists them for users.
// A call is first read as the template prints it. If that fails, it is read again as each of `rereadingsOf`. Where a
// reader gets past a fault, it names the recovery to its cursor, which forgets the name if that reading is given up.
import { type Call, once } from "../format/tree.ts";
import type { Schema } from "../schema.ts";
import type { Cursor } from "./cursor.ts";
import { jsonIn, LENIENT, objectIn, textOf, type Value } from "./values.ts";

/** Each recovery, under the condition on which it is made. */
export type Recovery =
  /** The call has one of its tags or is the whole reply. A parameter is followed by another of the tool's, or the end. */
  | "missing-marker"
  /** The rest of the opener and a tool's name are there. */
  | "missing-word"
  /** What should have stood in its place follows it. */
  | "stray-closer"
  /** Whitespace, "," or ";" parts the calls, or they are a list. */
  | "shared-wrapper"
  /** The call is `{"name": …, "arguments": …}`, and has a tag of the template's or is the whole reply. */
  | "usual-body"
  /** One object stands between the tool's name and the end of the call. */
  | "json-in-tags"
  /** The tag would have opened a value or a call's parameters, which are then empty. */
  | "self-closed-tag"
  /** The only argument is no parameter of the tool's, and holds some that are. */
  | "wrapped-arguments"
  /** A key comes first inside them. */
  | "parentheses"
  /** Both items are whole. */
  | "missing-comma"
  /** Nothing that may follow a string follows the quote, and the string then holds no key and no closer. */
  | "inner-quotes"
  /** The value can't be text that the template printed without quotes. */
  | "python-literal"
  /** The string ends with the marker that the template prints as a quote. */
  | "missing-quote"
  /** The header is made of the template's markers and a few words. */
  | "other-header"
  /** Tags around reasoning start the reply. Tags around the answer are not ones that the chat asks for. */
  | "unprinted-tags"
  /** The code fence is the whole reply. */
  | "fenced-call";

/** The body that most models know, whatever their template prints. */
const USUAL_CALL: Call = {
  core: [{ kind: "body", paths: { name: ["name"], arguments: ["arguments"] }, printed: [] }],
  dialect: { isLenient: true },
};

/** The formats in which a call is tried, in order. Only the first is strict. */
export const rereadingsOf = once((call: Call): [Call, Recovery?][] => [
  [call],
  [{ ...call, dialect: { ...call.dialect, isLenient: true } }],
  ...(call.core[0].kind === "body" ? [] : [[USUAL_CALL, "usual-body"] as [Call, Recovery]]),
]);

/** The arguments without any wrapper that the tool doesn't have. While one may be there, none of them is certain. */
export function unwrapped(cursor: Cursor, values: Value, name: string, schema: Schema): Value {
  const first = /^\{\s*"(arguments|parameters|input|name)"/.exec(values.json)?.[1];
  if (!first || schema.has(first)) return values;
  const members = jsonIn(values.json, {}).members ?? new Map<string, Value>();
  if (textOf(members.get("name")) === name) members.delete("name");
  const [[key, only] = []] = members;
  const isWrapper =
    only && members.size === 1 && /^(arguments|parameters|input)$/.test(`${key}`) && !schema.has(`${key}`);
  const inner = isWrapper && unwrapped(cursor, objectIn(only, LENIENT), name, schema);
  const keys = inner ? inner.members && [...inner.members.keys()] : undefined;
  const fits = cursor.recover("wrapped-arguments", () => keys && (!keys.length || keys.some((one) => schema.has(one))));
  return { ...(fits && inner ? inner : values), isWhole: values.isWhole, draft: { json: "{" } };
}
