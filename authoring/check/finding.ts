import type { Request } from "../../runtime/chat/request.ts";
import type { SourceFile, TemplateError } from "../../runtime/errors.ts";
import type { Edit } from "./edits.ts";

/** An error fails in Python too; a warning is likely a mistake, or differs elsewhere; a note is only worth knowing. */
export type Severity = "error" | "warning" | "note";

/** What a rule says of an offset in the source. */
export interface Diagnostic {
  at: number;
  severity: Severity;
  rule: string;
  message: string;
  /** A rewrite that gives the same output for every request, and fails for the same ones. */
  fix?: Edit[];
  request?: Request;
}

export interface Finding {
  file: string;
  line: number;
  column: number;
  severity: Severity;
  rule: string;
  message: string;
  /** Whether `--fix` has a rewrite for it. */
  fixable: boolean;
  /** The smallest request that shows it. */
  request?: Request;
}

/** Findings in the order of the source, with lines and columns counted as a TemplateError counts them. */
export function locateDiagnostics(diagnostics: Diagnostic[], { file, source }: SourceFile): Finding[] {
  let [offset, line, column] = [0, 1, 1];
  return [...diagnostics]
    .sort((a, b) => a.at - b.at)
    .map(({ at, severity, rule, message, fix, request }) => {
      const lines = source.slice(offset, at).split(/\r\n?|\n/);
      line += lines.length - 1;
      column = (lines.length > 1 ? 1 : column) + [...(lines.at(-1) as string)].length;
      offset = at;
      return { file, line, column, severity, rule, message, fixable: !!fix, ...(request && { request }) };
    });
}

const QUOTE_LENGTH = 40;

/** A piece of source, short and on one line. */
export function excerpt(source: string, { start, end }: { start: number; end: number }): string {
  const text = source.slice(start, Math.min(end, start + QUOTE_LENGTH)).replace(/[\s\p{Cc}]+/gu, " ");
  return end - start > QUOTE_LENGTH ? `${text}…` : text;
}

/** Where in the source an error is. */
export function offsetOf({ line = 1, column = 1 }: TemplateError, source: string): number {
  const lines = source.split(/(?<=\r\n|\r(?!\n)|\n)/);
  return lines.slice(0, line - 1).join("").length + [...(lines[line - 1] ?? "")].slice(0, column - 1).join("").length;
}

/** An error's report without its position and its excerpt. */
export function reasonIn({ report, file, line, column }: TemplateError): string {
  return (line ? report.slice(`${file}:${line}:${column}: `.length) : report).split("\n")[0];
}
