// One-word slips, put into other people's templates. No tokenizer is given, so a token is known only from its template.
import fc from "fast-check";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { check } from "../../authoring/check/index.ts";
import { readTemplate, templateNames } from "../../conformance/corpus.ts";
import { corpus, corpusTest } from "../support/needs.ts";

const SLIPS = 100;
/** Roles, keys, variables and control tokens, as they stand inside tags. */
const WORD =
  /(?<=['"])(?:system|user|assistant|tool)(?=['"])|(?<=\.|\[['"])(?:role|content|tool_calls|function|arguments|name)\b|\b(?:messages|tools|add_generation_prompt|[be]os_token)\b(?!['"])|(?<=<\|)\w{4,}(?=\|>)/g;
const EDITS = [
  (word, at) => word.slice(0, at) + word.slice(at + 1),
  (word, at) => word.slice(0, at + 1) + word.slice(at),
  (word, at) => word.slice(0, at - 1) + word[at] + word[at - 1] + word.slice(at + 1),
];
/** Each is a word of the prompt's own text, which nothing else in the template contradicts. */
const MISSED = [
  "gigachat3.1-10b-a1.8b: functio_call",
  "sigjhl-gemma4-jsonschema-robustness-community: tol",
  "c4ai-command-r-v01: toosl",
];

const MISSPELT = /"([^"]+)" looks misspelt/;

const faultsIn = (source) =>
  check(source).findings.filter(({ severity, rule }) => severity !== "note" && !/^(?:python|whitespace)/.test(rule));

corpusTest("slips in roles, keys, variables and tokens are caught", () => {
  const names = templateNames(corpus);
  const missed = [];
  let made = 0;
  for (const [pick, place, edit, letter] of fc.sample(fc.tuple(...Array(4).fill(fc.noBias(fc.nat(1e6)))), {
    seed: 18,
    numRuns: 2 * SLIPS,
  })) {
    const name = names[pick % names.length];
    const source = readTemplate(corpus, name);
    const code = source.replace(
      /\{#.*?#\}|(\{[{%].*?[%}]\})|[^{]+|\{/gs,
      (part, tag) => tag ?? " ".repeat(part.length),
    );
    const words = [...code.matchAll(WORD)];
    const { 0: word, index } = words[place % words.length] ?? [];
    const slip = word && EDITS[edit % EDITS.length](word, 1 + (letter % (word.length - 1)));
    if (slip === word || made === SLIPS) continue;
    made++;
    const changed = source.slice(0, index) + slip + source.slice(index + word.length);
    const faults = faultsIn(changed);
    // The original needs no check if a finding quotes a text that it doesn't hold.
    if (faults.some(({ message }) => !source.includes(MISSPELT.exec(message)?.[1] ?? ""))) continue;
    const known = new Set(faultsIn(source).map(({ message }) => message));
    if (faults.every(({ message }) => known.has(message))) missed.push(`${name}: ${slip}`);
  }
  assert.equal([made, missed], [SLIPS, MISSED]);
});

test.run();
