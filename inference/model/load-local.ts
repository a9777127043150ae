// Loads a model to run where the caller does, in Node or in a browser.
import type { Definition } from "../../runtime/chat/template.ts";
import type { OpenFiles, OpenOptions, Source } from "../../sources/files.ts";
import type { Architecture } from "../architectures/architecture.ts";
import { type EngineHost, placeModel } from "../engine/placement.ts";
import type { WeightFiles } from "../engine/weight-files.ts";
import { ENGINE_OPTIONS } from "../options/options.ts";
import { chooseWindow } from "../tokenizer/context-window.ts";
import { readTokenizer } from "../tokenizer/from-files.ts";
import type { ModelOptions } from "./load.ts";
import { createChatModel, type PromptModel } from "./model.ts";
import { openModel } from "./open-model.ts";
import { checkOptions } from "./plan.ts";

interface Host {
  openFiles: OpenFiles;
  loadDefinition(source: string, options: OpenOptions): Promise<Definition>;
  engines: EngineHost;
}

const MEGABYTE = 1e6;
/** Long enough to reach the kernels for prefill, which start at 32 tokens. */
const TRIAL_TOKENS = 48;
const TRIAL_TEXT =
  "The river rises in the hills, runs through three old towns and a wide valley, and reaches the sea after two hundred " +
  "miles. In spring it carries melted snow, and in late summer it is low enough for children to wade across. Boats once " +
  "brought grain and timber down it, but today they mostly carry people on holiday.";

export async function loadLocal(source: Source, options: ModelOptions, host: Host): Promise<PromptModel> {
  const { device = "auto", dtype, threads, cacheMegabytes, ...given } = checkOptions(ENGINE_OPTIONS, options);
  await host.engines.requireRuntime();

  // All that can be refused from small files comes before the download of the weights.
  const { files, settings, weights } = await openModel(
    source,
    { ...options, dtype, mostWidened: host.engines.mostWidened },
    host.openFiles,
  );
  const contextLength = chooseWindow(given.contextLength, weights.contextLength ?? settings.contextLength);
  const tokenizer = await readTokenizer(files, options, host.loadDefinition);
  const { processor } = tokenizer.settings;
  let architecture: Architecture | undefined;
  const fetch: WeightFiles["fetch"] = async (...choice) => {
    const fetched = await weights.fetch(...choice);
    if ("architecture" in fetched) ({ architecture } = fetched);
    return fetched;
  };
  const placed = await placeModel(
    {
      weights: { ...weights, fetch },
      processor,
      device,
      threads,
      onProgress: options.onProgress,
      headSize: settings.headSize,
      contextLength,
      needsWholeContext: given.contextLength !== undefined,
      cacheBytes: cacheMegabytes && cacheMegabytes * MEGABYTE,
      trialTokens: tokenizer.encoder.encode(TRIAL_TEXT).slice(0, Math.min(TRIAL_TOKENS, contextLength)),
    },
    host.engines,
  );
  return createChatModel(
    { ...placed, takesImages: Boolean(architecture?.vision && processor), visionRefusal: architecture?.visionRefusal },
    tokenizer,
    settings,
    options,
  );
}
