import { isDeepStrictEqual } from "node:util";
import { NoSuchModelError } from "@ai-sdk/provider";
import type { LanguageModel } from "ai";
import type { ModelOptions } from "../../inference/model/load.ts";
import type { ChatModel } from "../../inference/model/model.ts";
import { REPLY_OPTIONS, type ReplyOptions } from "../../inference/options/options.ts";
import { LazyModel } from "../lazy-model.ts";
import { languageModel } from "./language-model.ts";

/** Version 3 of the provider specification, which both AI SDK 6 and AI SDK 7 take. */
type Model = Extract<LanguageModel, { specificationVersion: "v3" }>;

/** The options of `loadModel` and of `generate`. */
export interface ChatcSettings extends ModelOptions, Omit<ReplyOptions, "callPieces"> {
  /** Template variables and other fields of the request, such as `enable_thinking`. */
  variables?: Record<string, unknown>;
}

export interface ChatcProvider {
  /** `model` is a folder or a Hub id, loaded at the first call and then kept; or a model from `loadModel`. */
  (model: string | ChatModel, settings?: ChatcSettings): Model;
  readonly specificationVersion: "v3";
  languageModel(model: string | ChatModel, settings?: ChatcSettings): Model;
  embeddingModel(modelId: string): never;
  imageModel(modelId: string): never;
  /** Frees the models that this provider loaded. A model that was given stays its owner's. */
  dispose(): Promise<void>;
}

/** The settings that make one loaded model differ from another. */
function loadSettings({ variables: _, onProgress: __, ...settings }: ChatcSettings): object {
  const entries = Object.entries(settings);
  return Object.fromEntries(entries.filter(([name, value]) => value != null && !Object.hasOwn(REPLY_OPTIONS, name)));
}

function lacking(modelType: "embeddingModel" | "imageModel"): (modelId: string) => never {
  return (modelId) => {
    throw new NoSuchModelError({ modelId, modelType, message: `chatc has only language models, and no ${modelType}` });
  };
}

/** A provider whose models start from these settings. */
export function createChatc(defaults: ChatcSettings = {}): ChatcProvider {
  // Apps name their model in each request, which must not load it again.
  const named: { identity: unknown; model: LazyModel }[] = [];

  function shared(source: string, settings: ChatcSettings): LazyModel {
    const identity = [source, loadSettings(settings)];
    const known = named.find((one) => isDeepStrictEqual(one.identity, identity));
    if (known) return known.model;
    const model = new LazyModel(source, settings);
    named.push({ identity, model });
    return model;
  }

  function create(source: string | ChatModel, own: ChatcSettings = {}): Model {
    const isNamed = typeof source === "string";
    if (!source || (!isNamed && typeof source.stream !== "function"))
      throw new Error("chatc() needs a model: a folder, a Hub id, or the awaited result of loadModel");
    const settings = { ...defaults, ...own, variables: { ...defaults.variables, ...own.variables } };
    const model = isNamed ? shared(source, settings) : new LazyModel(source, settings);
    return languageModel(isNamed ? source : "loaded", model, settings);
  }

  return Object.assign(create, {
    specificationVersion: "v3" as const,
    languageModel: create,
    embeddingModel: lacking("embeddingModel"),
    imageModel: lacking("imageModel"),
    async dispose(): Promise<void> {
      await Promise.all(named.map(({ model }) => model.dispose()));
    },
  });
}

export const chatc: ChatcProvider = /* @__PURE__ */ createChatc();
