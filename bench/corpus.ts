import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Request } from "../chat/index.ts";
import { readTemplate, templateNames } from "../conformance/corpus.ts";
import type { Settings } from "./measure.ts";

export interface Source {
  name: string;
  text: string;
}

export interface Workload {
  name: string;
  /** The same chat with different texts, so that no call has the input of the call before it. */
  requests: Request[];
}

export interface ShareGptChat {
  conversations: { from: string; value: string }[];
  /** A list of functions, as JSON. */
  tools?: string;
}

const LEADING_TEMPLATE = "qwen3-0.6b";
const TWELVE = [
  "zephyr-7b-beta",
  "smollm2-1.7b-instruct",
  "llama-3.1-8b-instruct",
  "mistral-7b-instruct-v0.3",
  "qwen2.5-0.5b-instruct",
  LEADING_TEMPLATE,
  "qwen3.6",
  "gemma-4-31b-it",
  "gpt-oss",
  "glm-4.6",
  "deepseek-v3.1",
  "kimi-k2",
];
const VARIANTS = 16;

/** The items whose names hold one of `parts`, or all of them. */
export function chosen<T extends { name: string }>(items: T[], parts?: string[]): T[] {
  const kept = items.filter(({ name }) => !parts || parts.some((part) => name.includes(part)));
  if (!kept.length) throw new Error(`Nothing matches ${parts?.join(", ")} in: ${items.map(({ name }) => name)}`);
  return kept;
}

/** The twelve templates if the corpus has them, or else all that it has. */
export function readSources(corpus: string): Source[] {
  const present = templateNames(corpus);
  if (!present.length) throw new Error(`${corpus} has no templates/*.jinja`);
  const names = TWELVE.every((name) => present.includes(name)) ? TWELVE : present;
  return names.map((name) => ({ name, text: readTemplate(corpus, name) }));
}

/** The template for a measure that takes only one. */
export function leadingSource({ corpus, templates }: Settings): Source {
  const sources = chosen(readSources(corpus), templates);
  return sources.find(({ name }) => name === LEADING_TEMPLATE) ?? sources[0];
}

function variantOf(request: Request, number: number): Request {
  const numbered = (key: string, value: unknown): unknown =>
    key === "content" && typeof value === "string" && value ? `${value} ${number}` : value;
  // Parsed afresh, as a server's requests are.
  return JSON.parse(JSON.stringify(request, numbered));
}

export function variantsOf(request: Request): Request[] {
  return Array.from({ length: VARIANTS }, (_, number) => variantOf(request, number));
}

export function readWorkloads(corpus: string): Workload[] {
  const requests: Record<string, Request> = JSON.parse(readFileSync(join(corpus, "workloads.json"), "utf8"));
  return Object.entries(requests).map(([name, request]) => ({ name, requests: variantsOf(request) }));
}

const filesIn = (folder: string): string[] =>
  existsSync(folder) ? readdirSync(folder).map((name) => join(folder, name)) : [];

export const chatFiles = (corpus: string): string[] =>
  filesIn(join(corpus, "chats")).filter((name) => name.endsWith(".json"));

export const readChatFile = (file: string): ShareGptChat[] => JSON.parse(readFileSync(file, "utf8"));

export const readChats = (corpus: string): ShareGptChat[] => chatFiles(corpus).flatMap(readChatFile);

export const corpusTokenizers = (corpus: string): string[] =>
  filesIn(join(corpus, "tokenizers")).filter((folder) => existsSync(join(folder, "tokenizer.json")));

/** The folder's name, or for an npm package's `models/`, the package's. */
export const tokenizerName = (folder: string): string =>
  basename(basename(folder) === "models" ? dirname(folder) : folder);
