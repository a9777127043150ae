import { readFileSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { Tokenizer } from "@huggingface/tokenizers";
import { convert } from "../../inference/architectures/convert.ts";
import { DATA_FILE } from "../../inference/onnx/data-file.ts";
import { DTYPES, precisionOf } from "../../inference/options/dtype.ts";
import { readConfig } from "../../sources/files.ts";
import { openFiles } from "../../sources/open.ts";
import type { Measure } from "../measure.ts";
import { MODEL, notMeasured, weightsOf } from "./generation/models.ts";
import { perplexityOf } from "./generation/perplexity.ts";

const TITLE = "Quantization";
const METHOD =
  `The perplexity of ${basename(MODEL)}, built from its safetensors, on a page of mixed prose that is fed a token at a ` +
  "time. Lower is better. On so short a text, a change of under 1% is noise.";
const PERCENT = { style: "percent", minimumFractionDigits: 1, signDisplay: "exceptZero" } as const;

export const measure: Measure = async () => {
  const weights = await weightsOf(MODEL, "fp32").catch((error: Error) => error);
  if (weights instanceof Error) return notMeasured(TITLE, METHOD, weights);
  if ("decoder" in weights) return notMeasured(TITLE, METHOD, new Error(`chatc can't build ${MODEL}`));
  const tokenizer = new Tokenizer((await readConfig(await openFiles(MODEL), "tokenizer.json")) ?? {}, {});
  const { ids } = tokenizer.encode(readFileSync(new URL("generation/passage.txt", import.meta.url), "utf8"));

  const rows: string[][] = [];
  let exact: number | undefined;
  for (const dtype of DTYPES.filter((name) => name !== "q4f16")) {
    const conversion = { ...weights, precision: precisionOf(dtype, true) };
    const perplexity = await perplexityOf(conversion, [ids]);
    exact ??= perplexity;
    const loss = (perplexity / exact - 1).toLocaleString("en-US", PERCENT);
    rows.push([
      dtype,
      `${Math.round(statSync(join(convert(conversion).folder, DATA_FILE)).size / 1e6)} MB`,
      perplexity.toFixed(2),
      loss,
    ]);
  }
  const losses = rows.slice(1).map(([dtype, , , loss]) => `${loss} in ${dtype}`);
  return {
    title: TITLE,
    method: METHOD,
    table: [["Weights", "Size", "Perplexity", "Loss"], ...rows],
    findings: [`Over ${ids.length} tokens, perplexity changes by ${losses.join(", ")}.`],
  };
};
