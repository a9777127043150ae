// Opens what the command line names. Nothing else is ever opened: a request only picks among these.

import { existsSync, statSync } from "node:fs";
import { basename, dirname, parse, resolve } from "node:path";
import type { Template } from "../chat/index.ts";
import { describeFailure } from "../sources/failure.ts";
import { describePlacement, type ModelFlags, modelOptions } from "../cli/model-source.ts";
import { withProgress } from "../cli/progress.ts";
import { readDefinition } from "../cli/template-source.ts";
import { compileDefinition } from "../compiler/compile.ts";
import { type ChatModel, loadModel, type ModelOptions } from "../inference/index.ts";
import type { PromptTokenizer } from "../inference/tokenizer/chat-tokenizer.ts";
import { openTokenizer } from "../inference/tokenizer/tokenizer.ts";
import { hasFile, type ModelFiles, readConfig } from "../sources/files.ts";
import { openFiles } from "../sources/open.ts";
import { type PostProcessor, withSpecialTokens } from "./post-processor.ts";

export interface SourceFlags extends ModelFlags, Pick<ModelOptions, "specialTokens"> {
  weights: boolean;
}

export interface ServedTokenizer {
  prompts: PromptTokenizer;
  /** Adds the special tokens that go around plain text. */
  wrap(ids: number[]): number[];
}

export interface Served {
  name: string;
  template: Template;
  tokenizer?: ServedTokenizer;
  model?: ChatModel;
}

const WEIGHTS = /\.(?:safetensors|onnx)$/;
/** Files whose name says nothing of their model. */
const USUAL_FILES = ["chat_template", "tokenizer_config"];

function nameOf(source: string): string {
  if (!existsSync(source)) return source;
  const path = resolve(source);
  if (statSync(path).isDirectory()) return basename(path);
  const { name } = parse(path);
  return USUAL_FILES.includes(name) ? basename(dirname(path)) : name;
}

function sourcesByName(given: string[]): Map<string, string> {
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

/** Whether a source is a folder or a Hub id, and so may have more than a template. */
function hasFiles(source: string): boolean {
  return existsSync(source) ? statSync(source).isDirectory() : source.includes("/");
}

async function openServedTokenizer(files: ModelFiles, options: ModelOptions): Promise<ServedTokenizer> {
  const prompts = await openTokenizer(files, options);
  const processor = (await readConfig(files, "tokenizer.json"))?.post_processor as PostProcessor | undefined;
  return { prompts, wrap: (ids) => withSpecialTokens(ids, processor) };
}

async function openSource(
  source: string,
  flags: SourceFlags,
  onProgress: ModelOptions["onProgress"],
): Promise<Omit<Served, "name">> {
  const { template, revision, specialTokens } = flags;
  const options = { ...modelOptions(flags), specialTokens, onProgress };
  const files = hasFiles(source) ? await openFiles(source, options) : undefined;
  const runs = flags.weights && (flags.endpoint || files?.list().some((name) => WEIGHTS.test(name)));
  if (!files || !(runs || hasFile(files, "tokenizer.json"))) {
    if (runs) throw new Error(`--endpoint needs a model with a tokenizer, which ${source} is not`);
    if (template) throw new Error(`--template needs a model with a tokenizer, which ${source} is not`);
    return { template: compileDefinition(await readDefinition(source, { revision, specialTokens })) };
  }
  const tokenizer = await openServedTokenizer(files, options);
  const served = { template: tokenizer.prompts.template, tokenizer };
  if (!runs) return served;
  const model = await loadModel(source, options).catch((cause: unknown) => {
    throw new Error(`${describeFailure(cause)}\n--no-weights serves the template and tokenizer alone.`, { cause });
  });
  return { ...served, model };
}

function describe({ name, tokenizer, model }: Served): string {
  if (model) return `${name}: model on ${describePlacement(model)}`;
  return `${name}: ${tokenizer ? "template and tokenizer" : "template"}, no weights`;
}

export async function openSources(given: string[], flags: SourceFlags): Promise<Served[]> {
  const all: Served[] = [];
  for (const [name, source] of sourcesByName(given)) {
    const served = { name, ...(await withProgress((onProgress) => openSource(source, flags, onProgress))) };
    console.error(describe(served));
    all.push(served);
  }
  return all;
}
