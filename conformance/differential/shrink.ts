import { isJson } from "../../runtime/json/parse.ts";
import type { Sample } from "./generate.ts";
import { bodyOf, descendantsOf, leaf, sourceOf, type Tree } from "./tree.ts";

const PLAIN_VALUES = ["1", '""', "[]", '"a"', "1.5"];
const JSON_PART = /(?:"(?:[^"\\]|\\.)*": )?(?:"(?:[^"\\]|\\.)*"|[-+.\w]+)(?:, )?|, (?:"(?:[^"\\]|\\.)*"|[-+.\w]+)/g;
const CHARACTER = /\\u.{4}|\\.|[^"]/gu;
const MOST_TRIALS = 400;

/** A value with one item or character less. */
function* smallerValues(json: string): Generator<string> {
  if (!PLAIN_VALUES.includes(json)) yield* PLAIN_VALUES;
  for (const part of json.matchAll(json.startsWith('"') ? CHARACTER : JSON_PART)) {
    const rest = json.slice(0, part.index) + json.slice(part.index + part[0].length).replace(/^, (?=[\]}])/, "");
    const tidy = rest.replace(/, ([\]}])/, "$1");
    if (isJson(tidy)) yield tidy;
  }
}

function* smallerTrees(tree: Tree): Generator<Tree> {
  const inner = descendantsOf(tree);
  if (tree.role === "body") {
    for (const index of tree.children.keys()) yield bodyOf(tree.children.toSpliced(index, 1));
  } else if (tree.role === "statement") {
    yield* inner.filter(({ role }) => role === "body");
    if (tree.spaced) yield { ...tree, spaced: undefined };
    for (const part of inner.filter(({ role, form }) => role === "expression" && form)) {
      yield { role: "statement", pieces: ["{{ ", " }}"], children: [part] };
    }
  } else if (tree.role === "expression") {
    yield* inner.filter(({ role }) => role === "expression");
    const values = tree.form ? [...PLAIN_VALUES, "s", "n", "u"] : smallerValues(tree.pieces[0]);
    for (const value of values) yield leaf("expression", value);
  }
  for (const [index, child] of tree.children.entries()) {
    for (const smaller of smallerTrees(child)) yield { ...tree, children: tree.children.with(index, smaller) };
  }
}

function* smallerSamples({ tree, data }: Sample): Generator<Sample> {
  for (const smaller of smallerTrees(tree)) {
    const words = new Set(sourceOf(smaller).match(/\w+/g));
    yield { tree: smaller, data: Object.fromEntries(Object.entries(data).filter(([name]) => words.has(name))) };
  }
  for (const [name, json] of Object.entries(data)) {
    for (const smaller of smallerValues(json)) yield { tree, data: { ...data, [name]: smaller } };
  }
}

function sizeOf({ tree, data }: Sample): number {
  return sourceOf(tree).length + Object.values(data).join("").length;
}

/** Takes the first smaller sample that still fails, again and again. */
export async function shrink(sample: Sample, stillFails: (sample: Sample) => Promise<boolean>): Promise<Sample> {
  const tried = new Set<string>();
  async function improve(best: Sample): Promise<Sample> {
    const size = sizeOf(best);
    for (const candidate of smallerSamples(best)) {
      if (tried.size >= MOST_TRIALS) break;
      const key = sourceOf(candidate.tree) + JSON.stringify(candidate.data);
      if (tried.has(key) || sizeOf(candidate) >= size) continue;
      tried.add(key);
      if (await stillFails(candidate)) return improve(candidate);
    }
    return best;
  }
  return improve(sample);
}
