import type { Weights } from "../../../inference/engine/weight-files.ts";

function surprise(logits: Float32Array, token: number): number {
  const top = logits.reduce((largest, logit) => Math.max(largest, logit));
  return Math.log(logits.reduce((sum, logit) => sum + Math.exp(logit - top), 0)) + top - logits[token];
}

/** Over texts that are fed a token at a time. The predictions from each text's first `skipped` tokens don't count. */
export async function perplexityOf(weights: Weights, texts: number[][], skipped = 0): Promise<number> {
  process.env.ORT_DISABLE_TELEMETRY ??= "1";
  const { openRunner } = await import("../../../inference/engine/runners/open.ts");
  const contextLength = Math.max(...texts.map(({ length }) => length));
  const runner = await openRunner({ weights, device: "cpu", cache: "owned", contextLength });
  const blocks = Array.from({ length: Math.ceil(contextLength / runner.blockSize) }, (_, block) => block);
  const surprises: number[] = [];
  for (const ids of texts) {
    for (let past = 0; past < ids.length - 1; past++) {
      const [{ values }] = await runner.run([
        { tokens: [ids[past]], past, blocks, state: 0, candidates: Number.POSITIVE_INFINITY },
      ]);
      if (past >= skipped) surprises.push(surprise(values, ids[past + 1]));
    }
  }
  await runner.release();
  return Math.exp(surprises.reduce((sum, each) => sum + each) / surprises.length);
}
