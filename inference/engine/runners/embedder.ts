import type { InferenceSession } from "onnxruntime-node";
import { type GraphInputs, planEmbeddingInputs } from "./export-inputs.ts";
import { createSession } from "./session.ts";
import type { SessionSettings } from "./session-options.ts";
import { type Feeds, floatsAs } from "./tensors.ts";

/** The first graph of a split export. Its outputs are the decoder's inputs of the same names. */
export interface Embedder {
  readonly outputNames: readonly string[];
  embed(tokens: readonly number[], wanted: GraphInputs["embedded"]): Promise<Feeds>;
  release(): Promise<void>;
}

/** It only picks rows from tables, which may be half of the weights. On the CPU they stay in their file. */
export async function openEmbedder(graph: string, { isBrief }: Pick<SessionSettings, "isBrief">): Promise<Embedder> {
  const session: InferenceSession = await createSession(graph, { device: "cpu", threads: 1, isBrief });
  const steps = planEmbeddingInputs(session);
  return {
    outputNames: session.outputNames,
    async embed(tokens, wanted) {
      const outputs = await session.run(Object.fromEntries(steps.map(({ name, make }) => [name, make(tokens, 0)])));
      return Object.fromEntries(wanted.map(({ name, type }) => [name, floatsAs(type, outputs[name])]));
    },
    release: () => session.release(),
  };
}
