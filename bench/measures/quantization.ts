import { readFileSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { Tokenizer } from "@huggingface/tokenizers";
import { convert } from "../../inference/architectures/convert.ts";
import { openModel } from "../../inference/model/open-model.ts";
import { DATA_FILE } from "../../inference/onnx/data-file.ts";
import { DTYPES, precisionOf } from "../../inference/options/dtype.ts";
import { readConfig } from "../../sources/files.ts";
import { openFiles } from "../../sources/open.ts";
import type { Measure } from "../measure.ts";
import { MODEL, notMeasured, weightsOf } from "./generation/models.ts";
import { perplexityOf } from "./generation/perplexity.ts";

const TITLE = "Quantization";
/** A GGUF file of the same model, whose row then stands beside chatc's own precisions. */
const GGUF = process.env.CHATC_BENCH_QUANTIZED;
const METHOD =
  `The perplexity of ${basename(MODEL)}, built from its safetensors, on a page of mixed prose that is fed a token at a ` +
  "time. Lower is better. On so short a text, a change of under 1% is noise. A GGUF file that CHATC_BENCH_QUANTIZED " +
  "names runs on chatc too, and its size is the file's.";
const PERCENT = { style: "percent", minimumFractionDigits: 1, signDisplay: "exceptZero" } as const;

export const measure: Measure = async () => {
  const weights = await weightsOf(MODEL, "fp32").catch((error: Error) => error);
  if (weights instanceof Error) return notMeasured(TITLE, METHOD, weights);
  if ("decoder" in weights) return notMeasured(TITLE, METHOD, new Error(`chatc can't build ${MODEL}`));
  const tokenizer = new Tokenizer((await readConfig(await openFiles(MODEL), "tokenizer.json")) ?? {}, {});
  const { ids } = tokenizer.encode(readFileSync(new URL("generation/passage.txt", import.meta.url), "utf8"));

  const results: [name: string, path: string, perplexity: number][] = [];
  for (const dtype of DTYPES.filter((name) => name !== "q4f16")) {
    const conversion = { ...weights, precision: precisionOf(dtype, true) };
    results.push([dtype, join(convert(conversion).folder, DATA_FILE), await perplexityOf(conversion, [ids])]);
  }
  if (GGUF) {
    const file = (await openModel(GGUF, {}, openFiles)).weights;
    results.push([basename(GGUF), GGUF, await perplexityOf(await file.fetch(file.dtypeOn(true), true), [ids])]);
  }
  const [[, , exact]] = results;
  const rows = results.map(([name, path, perplexity]) => [
    name,
    `${Math.round(statSync(path).size / 1e6)} MB`,
    perplexity.toFixed(2),
    (perplexity / exact - 1).toLocaleString("en-US", PERCENT),
  ]);
  const losses = rows.slice(1).map(([dtype, , , loss]) => `${loss} in ${dtype}`);
  return {
    title: TITLE,
    method: METHOD,
    table: [["Weights", "Size", "Perplexity", "Loss"], ...rows],
    findings: [`Over ${ids.length} tokens, perplexity changes by ${losses.join(", ")}.`],
  };
};
