import { loadDefinition } from "../../sources/definition.ts";
import type { Source } from "../../sources/files.ts";
import { openFiles } from "../../sources/open.ts";
import { withTokenizer } from "../../sources/tokenizer-files.ts";
import { NODE_ENGINES } from "../engine/node-engines.ts";
import { ENGINE_OPTIONS, type EngineOptions } from "../options/options.ts";
import { chooseWindow } from "../tokenizer/context-window.ts";
import type { TokenizerOptions } from "../tokenizer/from-files.ts";
import { openTokenizer } from "../tokenizer/tokenizer.ts";
import { loadLocal } from "./load-local.ts";
import { type ChatModel, createChatModel, type PromptModel } from "./model.ts";
import { BadOption, checkOptions } from "./plan.ts";
import { readSettings } from "./settings.ts";

export interface ModelOptions extends TokenizerOptions, EngineOptions {}

async function loadRemote(source: Source, endpoint: string, options: ModelOptions): Promise<PromptModel> {
  for (const name of ["adapter", "device", "dtype", "threads", "cacheMegabytes"] as const) {
    const isSet = options[name] != null && options[name] !== ENGINE_OPTIONS[name].default;
    if (isSet) throw new BadOption(name, "can't be used with an endpoint: it is the server's to choose");
  }
  const files = await withTokenizer(await openFiles(source, options));
  const settings = await readSettings(files);
  const tokenizer = await openTokenizer(files, options);
  const { connectEndpoint } = await import("../endpoint/endpoint.ts");
  const wanted = {
    source: String(source),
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

export async function loadPromptModel(source: Source, options: ModelOptions): Promise<PromptModel> {
  const { endpoint } = checkOptions(ENGINE_OPTIONS, options);
  if (endpoint) return loadRemote(source, endpoint, options);
  return loadLocal(source, options, { openFiles, loadDefinition, engines: NODE_ENGINES });
}

/** Loads a chat model from a folder, a GGUF file or by its Hub id. In a browser, also from a URL or picked files. */
export function loadModel(source: Source, options: ModelOptions = {}): Promise<ChatModel> {
  return loadPromptModel(source, options);
}
