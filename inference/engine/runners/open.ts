import { readFileSync } from "node:fs";
import { type Architecture, valuesPerToken } from "../../architectures/architecture.ts";
import { OWNED_BLOCK_SIZE, OWNED_CACHE } from "../../architectures/attention/owned.ts";
import { pagedCache } from "../../architectures/attention/paged.ts";
import { RETURNED_CACHE } from "../../architectures/attention/returned.ts";
import { type Converted, convert } from "../../architectures/convert.ts";
import { type OnWritten, zerosIn } from "../../onnx/data-file.ts";
import { outputNames } from "../../onnx/graph.ts";
import { cacheTokens } from "../resources.ts";
import type { Setup } from "../setup.ts";
import { CpuRunner } from "./cpu.ts";
import { openEmbedder } from "./embedder.ts";
import { planInputs } from "./export-inputs.ts";
import { PagedRunner } from "./paged.ts";
import { ReturnedCacheRunner } from "./returned.ts";
import type { Runner } from "./runner.ts";
import { createSession, type SessionSettings } from "./session.ts";

type Settings = Setup & Pick<SessionSettings, "isBrief"> & { onConverted?: OnWritten };

/** CUDA's fastest kernel takes only multiples of 256. Smaller blocks waste less, and are shared more often. */
const PAGED_BLOCK_SIZES = { cuda: 256, other: 32 };
/** They take turns, so more would only slow each down. */
const MOST_RETURNED_CACHES = 8;

async function openReturned(graph: string | Uint8Array, setup: Settings, dataFolder?: string): Promise<Runner> {
  const { weights, device, headSize, contextLength, cacheBytes } = setup;
  const statesOf = (bytes: Uint8Array): string[] => outputNames(bytes).filter((name) => name.startsWith("present"));
  const residentOutputs =
    device === "webgpu" ? statesOf(typeof graph === "string" ? readFileSync(graph) : graph) : undefined;
  const session = await createSession(graph, { ...setup, dataFolder, residentOutputs });
  const embedder = "decoder" in weights && weights.embedding ? await openEmbedder(weights.embedding, setup) : undefined;
  const inputs = planInputs(session, headSize, embedder?.outputNames);
  const bytesPerToken = inputs.states.reduce((sum, state) => sum + state.bytesPerToken, 0);
  // Such a cache grows as one piece, so each is counted at the full window.
  const fitting = Math.floor(cacheTokens(bytesPerToken, cacheBytes, device === "cpu") / contextLength) || 1;
  return new ReturnedCacheRunner(session, inputs, device, Math.min(fitting, MOST_RETURNED_CACHES), embedder);
}

async function openOwned({ graph, folder }: Converted, model: Architecture, setup: Settings): Promise<Runner> {
  const tokens = cacheTokens(valuesPerToken(model) * Float32Array.BYTES_PER_ELEMENT, setup.cacheBytes, true);
  const session = await createSession(graph(OWNED_CACHE), { ...setup, dataFolder: folder });
  return new CpuRunner(session, model, Math.floor(tokens / OWNED_BLOCK_SIZE));
}

async function openPaged({ graph, folder }: Converted, model: Architecture, setup: Settings): Promise<Runner> {
  const blockSize = PAGED_BLOCK_SIZES[setup.device === "cuda" ? "cuda" : "other"];
  const tokens = cacheTokens(valuesPerToken(model) * Uint16Array.BYTES_PER_ELEMENT, setup.cacheBytes, false);
  const fewest = setup.needsWholeContext ? Math.ceil(setup.contextLength / blockSize) : 1;
  const blockCount = Math.max(Math.floor(tokens / blockSize), fewest);
  const design = pagedCache(blockCount, blockSize, (bytes) => zerosIn(folder, bytes));
  const session = await createSession(graph(design), { ...setup, dataFolder: folder });
  return new PagedRunner(session, model.vocabularySize, blockCount, blockSize);
}

export async function openRunner(setup: Settings): Promise<Runner> {
  const { weights, cache } = setup;
  if ("decoder" in weights) return openReturned(weights.decoder, setup);
  const converted = convert(weights, setup.onConverted);
  const runner =
    cache === "returned"
      ? await openReturned(converted.graph(RETURNED_CACHE), setup, converted.folder)
      : await (cache === "paged" ? openPaged : openOwned)(converted, weights.architecture, setup);
  return Object.assign(runner, { shortLength: weights.architecture.rope?.short?.length });
}
