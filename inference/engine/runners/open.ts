import { type Architecture, valuesPerToken } from "../../architectures/architecture.ts";
import type { CacheDesign } from "../../architectures/attention/cache-design.ts";
import { OWNED_BLOCK_SIZE, type PoolType } from "../../architectures/attention/in-place.ts";
import { ownedCache } from "../../architectures/attention/owned.ts";
import { pagedCache, slidingWindows, stagedBytesPerToken } from "../../architectures/attention/paged.ts";
import { RETURNED_CACHE, returnedCache } from "../../architectures/attention/returned.ts";
import { type Conversion, type Converted, convert } from "../../architectures/convert.ts";
import { isImageInput } from "../../architectures/image-inputs.ts";
import { pastInput, presentOutput } from "../../architectures/recurrent.ts";
import { type OnWritten, zerosIn } from "../../onnx/data-file.ts";
import { type Graph, outputNames } from "../../onnx/graph.ts";
import { encodingOf } from "../../weights/gguf/tensor-table.ts";
import { readWhole } from "../../weights/stored-file.ts";
import { pagedCapacity } from "../gpu-budget.ts";
import { type CacheCosts, cacheCapacity } from "../resources.ts";
import type { Setup } from "../setup.ts";
import { CpuRunner } from "./cpu.ts";
import { openEmbedder } from "./embedder.ts";
import { planInputs } from "./export-inputs.ts";
import { PagedRunner } from "./paged.ts";
import { checkedChunk } from "./prefill-check.ts";
import { RecurrentStates } from "./recurrent-states.ts";
import { ReturnedCacheRunner } from "./returned.ts";
import type { BatchLimits, Runner } from "./runner.ts";
import { createSession } from "./session.ts";
import type { SessionSettings } from "./session-options.ts";
import { byteSize, zeros } from "./tensors.ts";

type Settings = Setup & Pick<SessionSettings, "isBrief"> & { onConverted?: OnWritten };

/** CUDA's fastest kernel takes only multiples of 256. Smaller blocks waste less, and are shared more often. */
const PAGED_BLOCK_SIZES = { cuda: 256, other: 32 };
const PAGED_CHUNK = 2048;
/** An export may give logits for each position. */
const RETURNED_CHUNK = 128;
/** A larger chunk is no faster, and the working memory that it takes stays with the process. */
const CPU_BATCH: BatchLimits = { chunkSize: 128, maxSequences: 64 };
/** A bytewise product holds an output for each block until they are added up, and a vocabulary's is large. */
const BYTEWISE_BATCH: BatchLimits = { chunkSize: 32, maxSequences: 4 };
/** They take turns, so more would only slow each down. */
const MOST_RETURNED_CACHES = 8;

export function costsOf(model: Architecture, type: "float32" | "float16"): CacheCosts {
  return {
    bytesPerToken: byteSize(type, [valuesPerToken(model)]),
    bytesPerState: Object.values(model.states ?? {}).reduce((sum, shape) => sum + byteSize("float32", shape), 0),
  };
}

function statesOf({ states = {} }: Architecture, count: number): RecurrentStates | undefined {
  const inputs = Object.entries(states).map(([name, shape]) => ({
    name: pastInput(name),
    output: presentOutput(name),
    empty: () => zeros("float32", [1, ...shape]),
  }));
  return inputs.length ? new RecurrentStates(inputs, count) : undefined;
}

/** What a graph returns only to be fed again can stay in WebGPU's memory. */
async function residentOutputsOf(graph: string | Uint8Array, { device }: Setup): Promise<string[] | undefined> {
  if (device !== "webgpu") return undefined;
  const names = outputNames(typeof graph === "string" ? await readWhole(graph) : graph);
  const resident = names.filter((name) => name.startsWith("present"));
  return resident.length ? resident : undefined;
}

async function openReturned(graph: string | Uint8Array, setup: Settings, dataFolder?: string): Promise<Runner> {
  const { weights, device, headSize, contextLength, cacheBytes } = setup;
  const residentOutputs = await residentOutputsOf(graph, setup);
  // Such an export widens a tied output layer at every step, and fresh pages for that cost a third of its time.
  // The parts that a trial widens would leave holes in the heap, which an arena fills again.
  const hasArena = "decoder" in weights ? weights.isInt8 : setup.isBrief;
  const session = await createSession(graph, { ...setup, dataFolder, residentOutputs, hasArena });
  const embedder = "decoder" in weights && weights.embedding ? await openEmbedder(weights.embedding, setup) : undefined;
  const model = "decoder" in weights ? undefined : weights.architecture;
  const inputMetadata = session.inputMetadata.filter(({ name }) => !(model && isImageInput(name)));
  const inputs = planInputs({ inputMetadata, outputNames: session.outputNames }, headSize, embedder?.outputNames);
  const total = (cost: keyof CacheCosts): number => inputs.states.reduce((sum, state) => sum + state[cost], 0);
  const costs = { bytesPerToken: total("bytesPerToken"), bytesPerState: total("bytesPerState") };
  const { tokens, states } = cacheCapacity(costs, cacheBytes, device === "cpu");
  // Such a cache grows as one piece, so each is counted at the full window.
  const sequences = Math.min(Math.floor(tokens / contextLength) || 1, MOST_RETURNED_CACHES);
  const chunkSize = await checkedChunk(device, RETURNED_CHUNK);
  return new ReturnedCacheRunner(session, inputs, { sequences, states, chunkSize }, embedder, model);
}

/** Beside the rounding of quantized weights, that of a 16-bit cache is lost. Weights in floats keep an exact one. */
function poolTypeOf({ precision, gguf }: Conversion): PoolType {
  const keepsBlocks =
    gguf?.keptBits && gguf.contents.tensors.some((tensor) => !("decode" in encodingOf(tensor, gguf.contents.label)));
  return keepsBlocks || precision.dtype.startsWith("q") ? "float16" : "float32";
}

async function openOwned({ graph, folder }: Converted, weights: Conversion, setup: Settings): Promise<Runner> {
  const { architecture: model, precision } = weights;
  const poolType = poolTypeOf(weights);
  const { tokens, states } = cacheCapacity(costsOf(model, poolType), setup.cacheBytes, true);
  const session = await createSession(graph(ownedCache(poolType)), { ...setup, dataFolder: folder });
  const batch = precision.isBytewise ? BYTEWISE_BATCH : CPU_BATCH;
  return new CpuRunner(
    session,
    model,
    { ...batch, poolType, blockCount: Math.floor(tokens / OWNED_BLOCK_SIZE) },
    statesOf(model, states),
  );
}

/** CUDA has fused attention only in 16 bits, and would leave it to the CPU in 32. */
function returnedDesign({ device, isBrief }: Settings, { precision }: Conversion): CacheDesign {
  if (isBrief) return { ...RETURNED_CACHE, widensLate: true };
  return device === "cuda"
    ? returnedCache(precision.dtype === "fp32" ? "float32" : "float16", "float16")
    : RETURNED_CACHE;
}

function weightBytesOf(build: Converted["graph"]): number {
  let built: Graph | undefined;
  build({
    ...RETURNED_CACHE,
    wire(site) {
      built = site.graph;
      return RETURNED_CACHE.wire(site);
    },
  });
  return built?.externalBytes ?? 0;
}

async function openPaged(
  { graph, folder }: Converted,
  { architecture: model }: Conversion,
  setup: Settings,
): Promise<Runner> {
  const blockSize = PAGED_BLOCK_SIZES[setup.device === "cuda" ? "cuda" : "other"];
  const staged = setup.device === "cuda" ? stagedBytesPerToken(model) : 0;
  const costs = { ...costsOf(model, "float16"), weightBytes: weightBytesOf(graph), stagedBytesPerToken: staged };
  const { tokens, states } = pagedCapacity(costs, setup);
  const fewest = setup.needsWholeContext ? Math.ceil(setup.contextLength / blockSize) : 1;
  const blockCount = Math.max(Math.floor(tokens / blockSize), fewest);
  const bytes = graph(pagedCache(blockCount, blockSize, (length) => zerosIn(folder, length)));
  const residentOutputs = await residentOutputsOf(bytes, setup);
  const session = await createSession(bytes, { ...setup, dataFolder: folder, residentOutputs });
  const chunkSize = slidingWindows(model).some(Boolean) ? await checkedChunk(setup.device, PAGED_CHUNK) : PAGED_CHUNK;
  const limits = { blockCount, blockSize, chunkSize, stagesKeys: staged > 0 };
  return new PagedRunner(session, model, limits, statesOf(model, states));
}

export async function openRunner(setup: Settings): Promise<Runner> {
  const { weights, cache } = setup;
  if ("decoder" in weights) return openReturned(weights.decoder, setup);
  const converted = convert(weights, setup.onConverted);
  const runner =
    cache === "returned"
      ? await openReturned(converted.graph(returnedDesign(setup, weights)), setup, converted.folder)
      : await (cache === "paged" ? openPaged : openOwned)(converted, weights, setup);
  const { rope, imageUse, hiddenSize } = weights.architecture;
  return Object.assign(runner, {
    shortLength: rope?.short?.length,
    imageSupport: imageUse && { ...imageUse, hiddenSize },
  });
}
