// Compares token ids and perplexity with llama.cpp's on real GGUF files. Its programs must be on the path.
//   node --import tsx scripts/check-gguf.ts TEXT_FILE MODEL.gguf...

import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { perplexityOf } from "../bench/measures/generation/perplexity.ts";
import { openModel } from "../inference/model/open-model.ts";
import { withSpecialTokens } from "../inference/tokenizer/post-processor.ts";
import { openTokenizer } from "../inference/tokenizer/tokenizer.ts";
import { openFiles } from "../sources/open.ts";

const [textFile, ...models] = process.argv.slice(2);
const WINDOW = 512;
const WINDOWS = 4;

for (const model of models) {
  const llama = (program: string, ...flags: unknown[]): { stdout: string; stderr: string } =>
    spawnSync(program, ["-m", model, "-f", textFile, "--no-escape", ...flags.map(String)], { encoding: "utf8" });
  const { files, weights } = await openModel(model, {}, openFiles);
  const { encoder, vocabulary } = await openTokenizer(files);
  const ids = withSpecialTokens(encoder.encode(readFileSync(textFile, "utf8")), vocabulary.postProcessor);
  const sameIds = String(JSON.parse(llama("llama-tokenize", "--ids", "--log-disable").stdout)) === String(ids);

  // llama.cpp reads control tokens as text here, and scores the second half of each window.
  const windows = Array.from({ length: WINDOWS }, (_, index) => ids.slice(index * WINDOW, (index + 1) * WINDOW));
  const ours = await perplexityOf(await weights.fetch(weights.dtypeOn(true), true), windows, WINDOW / 2);
  const { stdout, stderr } = llama("llama-perplexity", "-c", WINDOW, "--chunks", WINDOWS);
  const theirs = Number(/PPL = ([\d.]+)/.exec(stdout + stderr)?.[1]);
  const ratio = (ours / theirs).toFixed(4);
  console.log(
    `${basename(model)}: ${ids.length} ids ${sameIds ? "match" : "differ"}; perplexity ${ours.toFixed(3)} / ${theirs} = ${ratio}`,
  );
  if (!sameIds || !(Math.abs(ours / theirs - 1) < 0.01)) process.exitCode = 1;
}
