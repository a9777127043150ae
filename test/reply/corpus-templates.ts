// The corpus's templates, each compiled once, so that the tests of a file also share what the probes learn of it.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as assert from "uvu/assert";
import { compile, type Template } from "../../chat/index.ts";
import { readTemplate, SPECIAL_TOKENS, templateNames } from "../../conformance/corpus.ts";
import { attempt } from "../../runtime/attempt.ts";
import { corpus } from "../support/needs.ts";

const compiled = new Map<string, Template | Error>();

/** A template that nothing has been asked of yet, or the reason why it doesn't compile. */
export const freshTemplate = (folder, name) =>
  attempt(() => compile(readTemplate(folder, name), { specialTokens: SPECIAL_TOKENS }));

export function templateOf(folder, name) {
  const key = join(folder, name);
  if (!compiled.has(key)) compiled.set(key, freshTemplate(folder, name));
  return compiled.get(key);
}

const named = (name): [string, Template] => [name, templateOf(corpus, name)];

/** Those that compile, by name. */
export const everyTemplate = () =>
  templateNames(corpus)
    .map(named)
    .filter(([, template]) => !(template instanceof Error));

function rendersAnyChat(name) {
  const outcomes = JSON.parse(readFileSync(join(corpus, "expected", `${name}.json`), "utf8"));
  return Object.values<object>(outcomes).some((outcome) => !("error" in outcome));
}

let chatNames: string[] | undefined;
/** Those with which Python renders at least one of the corpus's conversations. */
export function everyChatTemplate() {
  chatNames ??= templateNames(corpus).filter(rendersAnyChat);
  return chatNames.map(named);
}

/** Guards, embedders, rerankers and transcribers, whose templates don't print a conversation. */
export const NO_CHAT = [
  "granite3-guardian-2b-gguf",
  "kimi-audio-vllm",
  "llava-next",
  "nemotron-embed-vl-vllm",
  "qwen3-reranker-vllm",
  "shieldgemma-27b-gguf",
  "vlm2vec-phi3v-vllm",
  "vlm2vec-qwen2vl-vllm",
];
/** It assigns to a message when it meets a result, which fails in Python too. */
export const FAILS_ON_RESULTS = "mirothinker-compat";

/** A new miss fails the test, and so does a listed one that is mended. */
export function assertMisses(misses, known) {
  assert.equal(misses.map(([name]) => name).sort(), known.toSorted(), misses.join("\n"));
}
