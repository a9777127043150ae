// Values that reach the prompt in Python's spelling, which no other engine has.

import type { Expression } from "../../../compiler/syntax/ast.ts";
import type { Request } from "../../../runtime/chat/request.ts";
import type { Definition } from "../../../runtime/chat/template.ts";
import { isDict } from "../../../runtime/values/kinds.ts";
import { insert } from "../edits.ts";
import { type Diagnostic, excerpt } from "../finding.ts";
import { MARK, printedMarks } from "../marks.ts";
import type { Outline } from "../outline.ts";

const ADVICE: Record<string, string> = {
  dict: "a dict as Python does, {'a': 1}, and other engines don't. Portable: | tojson",
  list: "a list as Python does, ['a'], and other engines don't. Portable: | tojson",
  boolean: "True or False, where other engines print true or false. Portable: | tojson",
  none: "None, where other engines print none or nothing. Portable: test for none first",
};
const TO_TEXT = ["string", "trim", "safe"];

function labelOf(value: unknown): string | undefined {
  if (value === null) return "none";
  if (typeof value === "boolean") return "boolean";
  return Array.isArray(value) ? "list" : isDict(value) ? "dict" : undefined;
}

function literalLabel(node: Expression): string | undefined {
  return node.kind === "dict" || node.kind === "list"
    ? node.kind
    : node.kind === "constant"
      ? labelOf(node.value)
      : undefined;
}

/** Whether it is the text of a block, which no call can be written around. */
export function isFromBlock(node: Expression): boolean {
  if (node.kind === "call") return node.callee.kind === "name" && node.callee.name.startsWith("self.");
  return node.kind === "captured" || (node.kind === "filter" && isFromBlock(node.value));
}

/** The expressions whose values are turned into text. */
function textSites({ expressions, userFilters }: Outline): { node: Expression; isPrinted: boolean }[] {
  const becomesText = new Map<unknown, boolean>();
  return expressions.flatMap(({ node, parent }) => {
    const isBranch = parent.kind === "conditional" && parent.test !== node && becomesText.has(parent);
    const isFiltered =
      parent.kind === "filter" &&
      parent.value === node &&
      TO_TEXT.includes(parent.name) &&
      !userFilters.includes(parent.name);
    if (!isBranch && !isFiltered && parent.kind !== "print" && parent.kind !== "concat") return [];
    const isPrinted = parent.kind === "print" || !!becomesText.get(parent);
    becomesText.set(node, isPrinted);
    const isText = node.kind === "concat" || (node.kind === "constant" && typeof node.value === "string");
    return node.kind === "conditional" || isText || isFromBlock(node) ? [] : [{ node, isPrinted }];
  });
}

export function printedValueDiagnostics(definition: Definition, outline: Outline, requests: Request[]): Diagnostic[] {
  const sites = textSites(outline);
  const edits = sites.flatMap(({ node }, index) => [
    insert(node.start, ` ${MARK}(${index}, (`),
    insert(node.end, "))"),
  ]);
  const printed = printedMarks(definition, edits, requests, labelOf);
  return sites.flatMap(({ node, isPrinted }, index): Diagnostic[] => {
    const label = printed.get(index) ?? (isPrinted ? literalLabel(node) : undefined);
    if (!label) return [];
    const message = `${excerpt(outline.source, node)} prints ${ADVICE[label]}`;
    return [{ at: node.start, severity: "warning", rule: "python-value", message }];
  });
}
