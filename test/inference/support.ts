import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { openFiles } from "../../compiler/sources/files.ts";
import { convertedGraph } from "../../inference/architectures/convert.ts";
import { openDecoder } from "../../inference/engine/open.ts";
import { readSettings } from "../../inference/settings.ts";
import { findWeights } from "../../inference/weights/weight-files.ts";
import { folderWith } from "../support/hub.ts";
import { root } from "../support/needs.ts";

process.env.CHATC_CACHE = folderWith();

export const FAMILIES = ["llama", "smollm2", "mistral", "qwen2", "qwen3"];

export const fixture = (...parts) => join(root, "test/fixtures/models", ...parts);
export const recorded = (...parts) => JSON.parse(readFileSync(fixture(...parts), "utf8"));

/** A copy of a tiny model, with keys of its JSON files changed. */
export function variant(name, changes = {}) {
  const folder = folderWith();
  cpSync(fixture(name), folder, { recursive: true });
  for (const [file, keys] of Object.entries(changes)) {
    writeFileSync(join(folder, file), JSON.stringify({ ...recorded(name, file), ...keys }));
  }
  return folder;
}

export async function graphOf(source, dtype) {
  const files = await openFiles(source);
  const weights = await findWeights(files, (await readSettings(files)).config, dtype)();
  return typeof weights === "string" ? weights : convertedGraph(weights);
}

export function largestGap(actual, expected) {
  if (actual.length !== expected.length) return Number.POSITIVE_INFINITY;
  return Math.max(...expected.map((value, i) => Math.abs(value - actual[i])));
}

/** How far a graph's logits get from PyTorch's: in prefill, in decoding, and after the cache is cut back. */
export async function gapFromPyTorch(graph, family, device = "cpu") {
  const { ids, steps } = recorded(family, "expected.json");
  const decoder = await openDecoder(graph, device);
  const gaps = [];
  for (const { length, logits } of [...steps, ...steps.toReversed()]) {
    gaps.push(largestGap(await decoder.logitsAfter(ids.slice(0, length)), logits));
  }
  await decoder.release();
  return Math.max(...gaps);
}

/** The largest error of a graph's logits in proportion to PyTorch's, both as root mean squares. */
export async function errorFromPyTorch(graph, family, device = "cpu") {
  const { ids, steps } = recorded(family, "expected.json");
  const decoder = await openDecoder(graph, device);
  const errors = [];
  for (const { length, logits } of [...steps, ...steps.toReversed()]) {
    const actual = await decoder.logitsAfter(ids.slice(0, length));
    errors.push(Math.hypot(...logits.map((value, i) => value - actual[i])) / Math.hypot(...logits));
  }
  await decoder.release();
  return Math.max(...errors);
}
