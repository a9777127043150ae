import { ModelError } from "../sources/model-error.ts";
import { openFiles, withTokenizer } from "../sources/open.ts";
import { placeModel, requireOnnxRuntime } from "./engine/placement.ts";
import { type ChatModel, createChatModel, type PromptModel } from "./model.ts";
import { openModel } from "./open-model.ts";
import { ENGINE_OPTIONS, type EngineOptions } from "./options.ts";
import { BadOption, checkOptions } from "./plan.ts";
import { readSettings } from "./settings.ts";
import { openTokenizer, type TokenizerOptions } from "./tokenizer/tokenizer.ts";

export interface ModelOptions extends TokenizerOptions, EngineOptions {}

const MEGABYTE = 1e6;
/** Long enough to reach the kernels for prefill, which start at 32 tokens. */
const TRIAL_TOKENS = 48;
const TRIAL_TEXT =
  "The river rises in the hills, runs through three old towns and a wide valley, and reaches the sea after two hundred " +
  "miles. In spring it carries melted snow, and in late summer it is low enough for children to wade across. Boats once " +
  "brought grain and timber down it, but today they mostly carry people on holiday.";

function chooseWindow(asked: number | undefined, own: number): number {
  if (asked === undefined || asked <= own) return asked ?? own;
  throw new ModelError("context-length", `contextLength is ${asked}, but the model's window is only ${own} tokens`);
}

async function loadRemote(source: string, endpoint: string, options: ModelOptions): Promise<PromptModel> {
  for (const name of ["adapter", "device", "dtype", "threads", "cacheMegabytes"] as const) {
    const isSet = options[name] != null && options[name] !== ENGINE_OPTIONS[name].default;
    if (isSet) throw new BadOption(name, "can't be used with an endpoint: it is the server's to choose");
  }
  const files = await withTokenizer(await openFiles(source, options));
  const settings = await readSettings(files);
  const tokenizer = await openTokenizer(files, options);
  const { connectEndpoint } = await import("./engine/endpoint/endpoint.ts");
  const wanted = {
    source,
    apiKey: options.endpointKey,
    model: options.endpointModel,
    vocabulary: tokenizer.vocabulary,
  };
  const engine = await connectEndpoint(endpoint, wanted);
  // A server may stretch a model's window, as well as cut it.
  const contextLength = chooseWindow(
    options.contextLength ?? undefined,
    engine.contextLength ?? settings.contextLength,
  );
  return createChatModel(
    { engine, device: "endpoint", dtype: undefined, passedOver: [], contextLength },
    tokenizer,
    settings,
    options,
  );
}

export async function loadPromptModel(source: string, options: ModelOptions): Promise<PromptModel> {
  const { device = "auto", dtype, threads, cacheMegabytes, endpoint, ...given } = checkOptions(ENGINE_OPTIONS, options);
  if (endpoint) return loadRemote(source, endpoint, options);
  requireOnnxRuntime();

  // All that can be refused from small files comes before the download of the weights.
  const { files, settings, weights } = await openModel(source, { ...options, dtype });
  const contextLength = chooseWindow(given.contextLength, weights.contextLength ?? settings.contextLength);
  const tokenizer = await openTokenizer(files, options);
  const placed = await placeModel({
    weights,
    device,
    threads,
    onProgress: options.onProgress,
    headSize: settings.headSize,
    contextLength,
    needsWholeContext: given.contextLength !== undefined,
    cacheBytes: cacheMegabytes && cacheMegabytes * MEGABYTE,
    trialTokens: tokenizer.encoder.encode(TRIAL_TEXT).slice(0, Math.min(TRIAL_TOKENS, contextLength)),
  });
  return createChatModel(placed, tokenizer, settings, options);
}

/** Loads a chat model from a folder, a GGUF file or by its Hub id. */
export function loadModel(source: string, options: ModelOptions = {}): Promise<ChatModel> {
  return loadPromptModel(source, options);
}
