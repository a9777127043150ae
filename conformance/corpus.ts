import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseJson, type Request, type Template } from "../chat/index.ts";
import { compileDefinition } from "../compiler/compile.ts";
import type { Definition } from "../runtime/chat/template.ts";
import { decodeText } from "../sources/text.ts";
import type { Input, Outcome } from "./outcome.ts";

export interface Case {
  name: string;
  input: Input;
  expected: Outcome;
}

/** One template and the cases that it is run on. */
export interface Suite {
  definition: Definition;
  cases: Case[];
}

export const OWN_CASES: string = fileURLToPath(new URL("cases", import.meta.url));
export const SPECIAL_TOKENS = { bos_token: "<s>", eos_token: "</s>" };
const LINE_FILES = ["language.jsonl", "reports.jsonl"];

export function isCorpus(folder: string): boolean {
  return ["conversations.json", ...LINE_FILES].some((file) => existsSync(join(folder, file)));
}

export function definitionOf(file: string, source: string, specialTokens?: Record<string, string>): Definition {
  return { sources: [{ name: "default", file, source }], specialTokens };
}

function readEntries<T>(file: string): [string, T][] {
  const dict = parseJson(decodeText(readFileSync(file), file), file);
  return dict instanceof Map ? [...dict] : Object.entries(dict as Record<string, T>);
}

export function readConversations(folder: string): [string, Request][] {
  return readEntries(join(folder, "conversations.json"));
}

export function templateNames(folder: string): string[] {
  const templates = join(folder, "templates");
  const files = existsSync(templates) ? readdirSync(templates).filter((file) => file.endsWith(".jinja")) : [];
  return files.map((file) => basename(file, ".jinja")).sort();
}

export function templatePath(folder: string, name: string): string {
  return join(folder, "templates", `${name}.jinja`);
}

export function readTemplate(folder: string, name: string): string {
  return readFileSync(templatePath(folder, name), "utf8");
}

function recorded(name: string, input: Input, expected: Outcome | undefined): Case {
  if (!expected) throw new Error(`${name} has no recorded outcome: run conformance/reference.py record FOLDER`);
  return { name, input, expected };
}

function templateSuite(folder: string, name: string, conversations: [string, Request][]): Suite {
  const file = join(folder, "expected", `${name}.json`);
  const outcomes = new Map(existsSync(file) ? readEntries<Outcome>(file) : []);
  return {
    definition: definitionOf(`${name}.jinja`, readTemplate(folder, name), SPECIAL_TOKENS),
    cases: conversations.map(([id, request]) => recorded(`${name}/${id}`, { request }, outcomes.get(id))),
  };
}

function lineSuite(file: string, line: string, number: number): Suite {
  const place = `${file}, case on line ${number}`;
  const row = parseJson(line, place) as Input & { id: string; template: string; expected?: Outcome };
  if (typeof row?.template !== "string") throw new Error(`${place} has no "template"`);
  return {
    definition: definitionOf(row.id, row.template, "request" in row ? SPECIAL_TOKENS : undefined),
    cases: [recorded(`${basename(file, ".jsonl")}/${row.id}`, row, row.expected)],
  };
}

export function* readCorpus(folder: string): Generator<Suite> {
  const names = templateNames(folder);
  const conversations = names.length ? readConversations(folder) : [];
  for (const name of names) yield templateSuite(folder, name, conversations);
  for (const file of LINE_FILES.map((name) => join(folder, name)).filter(existsSync)) {
    const lines = decodeText(readFileSync(file), file).split("\n");
    for (const [index, line] of lines.entries()) if (line.trim()) yield lineSuite(file, line, index + 1);
  }
}

/** The whole chat templates among the suites, by name, less those that don't compile. */
export function* chatTemplates(suites: Iterable<Suite>): Generator<[string, Template]> {
  for (const { definition, cases } of suites) {
    if (cases.length < 2 || cases.every(({ expected }) => "error" in expected)) continue;
    yield [basename(definition.sources[0].file, ".jinja"), compileDefinition(definition)];
  }
}
