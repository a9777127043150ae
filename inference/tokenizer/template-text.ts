// The text that a template's own code holds, from its syntax tree.
import { markersIn } from "../../chat/probe/markers.ts";
import { argumentValues, type Expression, isMethodCall, literalText } from "../../compiler/syntax/ast.ts";
import { parse } from "../../compiler/syntax/parse.ts";
import { definitionOf, type Template } from "../../runtime/chat/template.ts";
import { DEFAULT_LIMITS } from "../../runtime/limits.ts";

export interface TemplateText {
  /** The text between tags, and the strings in expressions. */
  literals: string[];
  /** The markers and commands, such as `</think>` and `/no_think`, that it could look for in a message. */
  cues: string[];
  /** Whether data may get into the middle of a literal, through `replace` or a caller's own function. */
  editsLiterals: boolean;
}

/** A whole string that starts as a marker or a command does. */
const CUE = /^[<[◁/](?=.*[\p{L}|])[^\s"'\\]{1,64}$/u;

function replacesWithData(node: Expression): boolean {
  const name = node.kind === "filter" ? node.name : isMethodCall(node) ? node.callee.name : undefined;
  if (name !== "replace" || !("args" in node)) return false;
  return argumentValues(node.args).some((value, index) => index > 0 && value.kind !== "constant");
}

function readText(template: Template): TemplateText {
  const { sources, limits, filters, globals, specialTokens = {} } = definitionOf(template);
  const strings = new Set<string>();
  const texts = new Set<string>();
  let editsLiterals = Object.keys({ ...filters, ...globals }).length > 0;
  const pending: unknown[] = sources.map(({ source }) => parse(source, { ...DEFAULT_LIMITS, ...limits }));
  for (const node of pending) {
    if (typeof node !== "object" || node === null) continue;
    const string = literalText(node as Expression);
    if (string) strings.add(string);
    if (Reflect.get(node, "kind") === "text") texts.add(Reflect.get(node, "text"));
    editsLiterals ||= replacesWithData(node as Expression);
    for (const child of Object.values(node)) pending.push(child);
  }
  const cues = [...strings, ...Object.values(specialTokens).map(String)].flatMap((string) => {
    const markers = markersIn(string);
    return markers.length ? markers : CUE.test(string.trim()) ? string.trim() : [];
  });
  return { literals: [...texts, ...strings], cues: [...new Set(cues)], editsLiterals };
}

const known = new WeakMap<Template, TemplateText>();

export function textOf(template: Template): TemplateText {
  const text = known.get(template) ?? readText(template);
  known.set(template, text);
  return text;
}
