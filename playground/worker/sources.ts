// What the playground takes from a source: templates, special tokens, a tokenizer or a request.
import type { Parts } from "../../inference/tokenizer/build.ts";
import { readParts } from "../../inference/tokenizer/from-files.ts";
import { loadDefinition, openTokenizerFiles } from "../../sources/browser/open.ts";
import { type OpenOptions, readConfig, type Source } from "../../sources/files.ts";
import { DEFAULT_FILE, GGUF_FILE, TOKENIZER_CONFIG } from "../../sources/model-templates.ts";
import { readSpecialTokens } from "../../sources/special-tokens.ts";
import { hasTokenizer } from "../../sources/tokenizer-files.ts";
import { ModelError } from "../../workers/model-error.ts";

export interface SourceRequest {
  source: Source;
  hubUrl?: string;
}

export interface Loaded {
  /** By name. */
  templates: Record<string, string>;
  specialTokens: Record<string, string>;
  parts?: Parts;
  /** Whether the Chat view could run it. */
  hasWeights?: boolean;
  request?: string;
}

const EXPECTED =
  "Expected a Jinja template (.jinja), a tokenizer_config.json, a tokenizer.json, a GGUF file, " +
  'or a request (.json with "messages").';
const JINJA_FILE = /\.(?:jinja2?|j2)(?:\.txt)?$/i;
/** A file of such a name is a template only if its text looks like one. */
const TEXT_FILE = /^[^.]*$|\.(?:txt|tm?pl|template)$/i;
const WEIGHTS_FILE = /\.(?:safetensors|onnx|gguf)$/i;
const MOST_TEXT_BYTES = 4e6;

async function isTemplate(file: File): Promise<boolean> {
  if (JINJA_FILE.test(file.name)) return true;
  if (!TEXT_FILE.test(file.name) || file.size > MOST_TEXT_BYTES) return false;
  const text = await file.text();
  return /\{[{%]/.test(text) && /\bmessages\b/.test(text);
}

async function requestIn(file: File): Promise<string | undefined> {
  if (!/\.json$/i.test(file.name) || file.size > MOST_TEXT_BYTES) return undefined;
  const text = await file.text();
  try {
    const value = JSON.parse(text);
    return Array.isArray(value.messages) || value[0]?.role ? text : undefined;
  } catch {
    // The reader of configs says where the fault is.
    return undefined;
  }
}

async function readTemplates(source: Source, options: OpenOptions): Promise<Loaded> {
  const { sources, specialTokens = {} } = await loadDefinition(source, options);
  return { templates: Object.fromEntries(sources.map(({ name, source }) => [name, source])), specialTokens };
}

/** Among picked files a template may have any name, and it goes before the one in a config. */
async function readPicked(picked: File[]): Promise<Loaded> {
  const templates: [name: string, text: string][] = [];
  for (const file of picked) {
    if (!(await isTemplate(file))) continue;
    const name = file.name === DEFAULT_FILE ? "default" : file.name.replace(JINJA_FILE, "");
    templates.push([name, (await readTemplates([file], {})).templates.default]);
  }
  if (templates.length)
    return { templates: Object.fromEntries(templates), specialTokens: await specialTokensOf(picked) };
  const modelFiles = picked.filter(({ name }) => /\.json$/i.test(name) || GGUF_FILE.test(name));
  const request = modelFiles.length === 1 ? await requestIn(modelFiles[0]) : undefined;
  if (request) return { templates: {}, specialTokens: {}, request };
  const names = picked.slice(0, 3).map(({ name }) => name);
  const none = new ModelError("not-found", `No template is in ${names.join(", ")}${picked.length > 3 ? ", …" : "."}`);
  if (!modelFiles.length) throw none;
  return readTemplates(modelFiles, {}).catch((error: ModelError) => {
    throw error.code === "not-found" && modelFiles.length > 1 ? none : error;
  });
}

async function specialTokensOf(picked: Source): Promise<Record<string, string>> {
  const files = await openTokenizerFiles(picked);
  return readSpecialTokens(files, (await readConfig(files, TOKENIZER_CONFIG)) ?? {});
}

async function readSource(source: Source, takesTokenizer: boolean, options: OpenOptions): Promise<Loaded> {
  const isNamed = typeof source === "string";
  const found = await (isNamed ? readTemplates(source, options) : readPicked(Array.from(source) as File[])).catch(
    (error: ModelError) => (error.code === "not-found" ? error : Promise.reject(error)),
  );
  const files = takesTokenizer ? await openTokenizerFiles(source, options).catch(() => undefined) : undefined;
  const parts = files && hasTokenizer(files) ? await readParts(files, {}) : undefined;
  const hasWeights = files?.list().some((name) => WEIGHTS_FILE.test(name));
  const isMissing = found instanceof Error;
  const own = isMissing ? { templates: {}, specialTokens: isNamed ? {} : await specialTokensOf(source) } : found;
  const specialTokens = { ...own.specialTokens, ...parts?.specialTokens };
  if (isMissing && !parts && !Object.keys(specialTokens).length) throw found;
  // The page shows and edits the special tokens, so the tokenizer must have none of its own to fall back on.
  return { ...own, specialTokens, hasWeights, parts: parts && { ...parts, specialTokens: {} } };
}

let lastTurn = 0;
let tokenizerTurn = 0;

/** As much as a source has. A slow source doesn't give its tokenizer once a later one has. */
export async function loadSource(
  { source, hubUrl }: SourceRequest,
  takesTokenizer: boolean,
  onProgress: OpenOptions["onProgress"],
): Promise<Loaded> {
  const turn = ++lastTurn;
  const loaded = await readSource(source, takesTokenizer, { hubUrl, onProgress }).catch((cause: Error) => {
    if (typeof source === "string") throw cause;
    throw new Error(`${cause.message.replace(/\bpicked\//g, "")}\n${EXPECTED}`, { cause });
  });
  if (!loaded.parts || turn < tokenizerTurn) return { ...loaded, parts: undefined };
  tokenizerTurn = turn;
  return loaded;
}
