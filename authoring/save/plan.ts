// Decides what a save changes among a model's files, in a folder or on the Hub. It writes nothing.
import { isDeepStrictEqual } from "node:util";
import type { Files } from "../../sources/files.ts";
import { parseJsonObject } from "../../sources/json.ts";
import {
  DEFAULT_FILE,
  NAMED_FILE,
  PROCESSOR_TEMPLATE,
  TOKENIZER_CONFIG,
  templatesIn,
} from "../../sources/model-templates.ts";
import { decodeText } from "../../sources/text.ts";
import { withMember, withoutMember } from "./json-member.ts";

/** Texts by their templates' names. */
export type Templates = Map<string, string>;

/** Text that the model's files will no longer hold. */
export interface Displaced {
  /** Such as `the template "default" in chat_template.json`. */
  what: string;
  /** A file name that suits it. */
  name: string;
  text: string;
}

export interface Plan {
  /** All that the model has afterwards. */
  templates: Templates;
  /** Texts by their files' names, in an order that loses nothing if it is cut short. */
  writes: Map<string, string>;
  /** These come after the writes. */
  removals: string[];
  displaced: Displaced[];
  /** Whether tokenizer_config.json loses its legacy copy of the templates. */
  stripsConfig?: boolean;
  /** The keys of tokenizer_config.json that get a new value. */
  setKeys: string[];
}

interface StoredTemplate {
  file: string;
  name: string;
  source: string;
}

/** Transformers picks these without being asked, so an old one would serve in place of what was saved. */
const CHOSEN_UNASKED = ["default", "tool_use"];
const FILE_NAME = /^[^./\\:*?"<>|\p{Cc}\p{Cs}][^/\\:*?"<>|\p{Cc}\p{Cs}]*$/u;
const KEY = "chat_template";

const fileOf = (name: string): string =>
  name === "default" ? DEFAULT_FILE : `additional_chat_templates/${name}.jinja`;
const isTemplateFile = (file: string): boolean => file === DEFAULT_FILE || NAMED_FILE.test(file);
const holds = (bytes: Uint8Array | undefined, text: string): boolean => !!bytes && Buffer.from(text).equals(bytes);

function checkStorable(templates: Templates): void {
  const seen = new Map<string, string>();
  for (const [name, source] of templates) {
    const shown = JSON.stringify(name);
    if (!FILE_NAME.test(name)) throw new Error(`The template name ${shown} must be a plain file name, not a path`);
    const twin = seen.get(name.toLowerCase());
    if (twin) throw new Error(`The template names "${twin}" and ${shown} would be one file on Windows and macOS`);
    seen.set(name.toLowerCase(), name);
    if (/\p{Cs}/u.test(source)) throw new Error(`The template ${shown} has a lone surrogate, which UTF-8 can't hold`);
  }
}

/** Takes the legacy copies out of one JSON file, and returns them. */
function planLegacy(plan: Plan, file: string, text: string, label: string): StoredTemplate[] {
  const config = parseJsonObject(text, label);
  if (!(KEY in config)) return [];
  const rest = withoutMember(text, KEY);
  if (file === TOKENIZER_CONFIG) {
    plan.writes.set(file, rest);
    plan.stripsConfig = true;
  } else {
    // Python's processors fail on this file if it has no template.
    plan.removals.push(file);
    if (Object.keys(config).length > 1) plan.displaced.push({ what: `the rest of ${file}`, name: file, text: rest });
  }
  return templatesIn(config, label).map(({ name, source }) => ({ file, name, source }));
}

/** With `keepAll`, even the target's other templates that are chosen unasked stay in use. */
export async function planSave(target: Files, saved: Templates, keepAll: boolean): Promise<Plan> {
  const plan: Plan = { templates: new Map(saved), writes: new Map(), removals: [], displaced: [], setKeys: [] };
  const labelOf = (file: string): string => `${target.label}/${file}`;
  const bytes = new Map<string, Uint8Array>();
  async function readText(file: string): Promise<string> {
    const content = await target.read(file);
    bytes.set(file, content);
    return decodeText(content, labelOf(file));
  }

  // In the order of loading, where a later file wins and the first place with a template gives them all.
  const files = [DEFAULT_FILE, ...target.list().filter((file) => NAMED_FILE.test(file))];
  const places: StoredTemplate[][] = [[]];
  for (const file of files.filter((name) => target.list().includes(name))) {
    places[0].push({ file, name: NAMED_FILE.exec(file)?.[1] ?? "default", source: await readText(file) });
  }
  for (const file of [TOKENIZER_CONFIG, PROCESSOR_TEMPLATE].filter((name) => target.list().includes(name))) {
    places.push(planLegacy(plan, file, await readText(file), labelOf(file)));
  }
  for (const { name, source } of places.find((place) => place.length) ?? []) {
    if (!saved.has(name) && (keepAll || !CHOSEN_UNASKED.includes(name))) plan.templates.set(name, source);
  }
  checkStorable(plan.templates);

  const wanted = new Map([...plan.templates].map(([name, source]) => [fileOf(name), source]));
  const changed = [...wanted].filter(([file, source]) => !holds(bytes.get(file), source));
  plan.writes = new Map([...changed, ...plan.writes]);
  plan.removals.push(...[...bytes.keys()].filter((file) => isTemplateFile(file) && !wanted.has(file)));
  for (const { file, name, source } of places.flat()) {
    if (plan.templates.get(name) === source) continue;
    plan.displaced.push({
      what: `the template ${JSON.stringify(name)} in ${file}`,
      name: `${name}.jinja`,
      text: source,
    });
  }
  return plan;
}

/** Adds to a plan the keys of tokenizer_config.json that don't have these values yet. */
export async function planSettings(target: Files, plan: Plan, settings: Record<string, unknown>): Promise<void> {
  const label = `${target.label}/${TOKENIZER_CONFIG}`;
  const stored = async (): Promise<string> =>
    target.list().includes(TOKENIZER_CONFIG) ? decodeText(await target.read(TOKENIZER_CONFIG), label) : "{}\n";
  for (const [key, value] of Object.entries(settings)) {
    const text = plan.writes.get(TOKENIZER_CONFIG) ?? (await stored());
    const old = parseJsonObject(text, label)[key];
    if (isDeepStrictEqual(old, value)) continue;
    if (old != null) {
      const what = `the old ${key} in ${TOKENIZER_CONFIG}`;
      plan.displaced.push({ what, name: `${key}.json`, text: `${JSON.stringify(old, null, 2)}\n` });
    }
    plan.writes.set(TOKENIZER_CONFIG, withMember(text, key, value));
    plan.setKeys.push(key);
  }
}
