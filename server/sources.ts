// Opens what the server is started with. Nothing else is ever opened: a request only picks among these.
import { existsSync, statSync } from "node:fs";
import { basename, dirname, parse, resolve } from "node:path";
import { compileDefinition } from "../compiler/compile.ts";
import { loadPromptModel, type ModelOptions } from "../inference/model/load.ts";
import type { PromptModel } from "../inference/model/model.ts";
import { readSettings } from "../inference/model/settings.ts";
import type { PromptTokenizer } from "../inference/tokenizer/chat-tokenizer.ts";
import { openTokenizer } from "../inference/tokenizer/tokenizer.ts";
import { openModelSource } from "../inference/weights/adapter/adapter-files.ts";
import type { Definition, Template } from "../runtime/chat/template.ts";
import { describeUnsetTokens, loadWithUnsetTokens } from "../sources/bare-template.ts";
import { describeFailure } from "../sources/failure.ts";
import type { ModelFiles } from "../sources/files.ts";
import { isGgufFile, openFiles } from "../sources/open.ts";
import { hasTokenizer, withTokenizer } from "../sources/tokenizer-files.ts";

export interface ServedOptions extends ModelOptions {
  /** False serves only the template and the tokenizer. */
  weights: boolean;
  /** Is shown a source that is only a template, before it is compiled. */
  onDefinition?: (definition: Definition) => void;
}

export interface Served {
  name: string;
  template: Template;
  tokenizer?: PromptTokenizer;
  model?: PromptModel;
  contextLength?: number;
  emulateTools?: boolean;
  /** Template variables for all requests. A request's own come first. */
  variables?: Record<string, unknown>;
}

const WEIGHTS = /\.(?:safetensors|onnx|gguf)$/i;
/** Files whose name says nothing of their model. */
const USUAL_FILES = ["chat_template", "tokenizer_config"];

function nameOf(source: string): string {
  if (!existsSync(source)) return source;
  const path = resolve(source);
  if (statSync(path).isDirectory()) return basename(path);
  const { name } = parse(path);
  return USUAL_FILES.includes(name) ? basename(dirname(path)) : name;
}

/** Each is SOURCE or NAME=SOURCE. */
export function sourcesByName(given: string[]): Map<string, string> {
  const sources = new Map<string, string>();
  for (const text of given) {
    const [, name = nameOf(text), source = text] = (!existsSync(text) && /^([^=]+)=(.+)$/.exec(text)) || [];
    if (sources.has(name)) {
      throw new Error(`${sources.get(name)} and ${source} are both named ${name}. Give one as NAME=${source}`);
    }
    sources.set(name, source);
  }
  return sources;
}

/** Whether a source is a folder, a GGUF file or a Hub id, and so may have more than a template. */
async function hasFiles(source: string): Promise<boolean> {
  return existsSync(source) ? statSync(source).isDirectory() || isGgufFile(source) : /[/:]/.test(source);
}

/** An adapter that is served without weights of ours needs no base model. */
async function openServedFiles(source: string, options: ModelOptions, weights?: boolean): Promise<ModelFiles> {
  const needsBase = options.adapter || (weights && !options.endpoint);
  return needsBase ? (await openModelSource(source, options, openFiles)).files : openFiles(source, options);
}

/** Opens as much as a source has: a model, a tokenizer with its template, or a template alone. */
export async function openServed(
  name: string,
  source: string,
  { weights, onDefinition, ...options }: ServedOptions,
): Promise<Served> {
  const { emulateTools } = options;
  const files = (await hasFiles(source))
    ? await withTokenizer(await openServedFiles(source, options, weights))
    : undefined;
  const generates = weights && (options.endpoint || files?.list().some((file) => WEIGHTS.test(file)));
  if (files && generates) {
    const model = await loadPromptModel(source, options).catch(async (cause: unknown) => {
      // The remedy holds only if the tokenizer opens. If it doesn't, that is the error to report.
      await openTokenizer(files, options);
      throw new Error(`${describeFailure(cause)}\n--no-weights serves the template and tokenizer alone.`, { cause });
    });
    const { tokenizer, contextLength } = model;
    return { name, template: tokenizer.template, tokenizer, model, contextLength, emulateTools };
  }
  if (files && hasTokenizer(files)) {
    const tokenizer = await openTokenizer(files, options);
    // A tokenizer is served whatever is wrong with its model's config.
    const settings = await readSettings(files).catch(() => undefined);
    const contextLength = options.contextLength ?? settings?.contextLength;
    return { name, template: tokenizer.template, tokenizer, contextLength, emulateTools };
  }
  if (generates) throw new Error(`--endpoint needs a model with a tokenizer, which ${source} is not`);
  if (options.adapter) throw new Error(`--adapter needs a model, which ${source} is not`);
  if (options.template) throw new Error(`--template needs a model with a tokenizer, which ${source} is not`);
  const { revision, specialTokens } = options;
  const { definition, unset } = await loadWithUnsetTokens(source, { revision, specialTokens });
  if (unset.length) throw new Error(describeUnsetTokens(source, unset));
  onDefinition?.(definition);
  return { name, template: compileDefinition(definition), emulateTools };
}
