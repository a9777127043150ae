// Checks a rendered prompt: every text, argument, result, document and part of a schema is there, whole and in order.
import type { TemplateError } from "../../runtime/errors.ts";
import { dictPairs } from "../../runtime/values/dict.ts";
import type { Path } from "../../runtime/values/origin.ts";
import { type Chat, type ChatMessage, describePath, isBlank, type TextPart } from "../model/chat.ts";
import { jsonOf } from "../model/write.ts";
import { isPrinted } from "../probe/content.ts";
import { readsField, takesAsSwitch } from "../probe/roles.ts";
import { type Context, EMULATE, OTHER_TEMPLATE, report } from "./changes.ts";
import { formsFor } from "./content.ts";
import type { Item, Outline } from "./outline.ts";
import { PromptSearch } from "./search.ts";
import { textsOfTool } from "./tools.ts";

/** Something of the caller's that the prompt lacks. */
export interface Loss {
  verb: "drops" | "cuts" | "moves";
  /** Such as `the call of find_ferry`. */
  what: string;
  path: Path;
  item?: Item;
}

export type Failure = Loss | TemplateError;

const SHOWN_LENGTH = 40;
/** The fields of a message that the reader knows, or that say nothing to a model. */
const KNOWN_FIELD = /^(role|content|tool_calls|weight|type|status|cache_control|annotations)$|(^|_)id$/;
const TEXT_FIELD = /^(text|value|message|parts|output|response|answer)$/;
/** A word such as `/no_think`, or a marker, which a template may take for a switch. */
const SWITCH = /(\/\w{1,32}|<[^<>\s]{1,64}>)/;

const shown = (text: string): string =>
  JSON.stringify(text.trim().slice(0, SHOWN_LENGTH) + (text.length > SHOWN_LENGTH ? "…" : ""));

function lossOf(item: Item, verb: Loss["verb"]): Loss {
  const { message, piece } = item;
  const kind =
    "name" in piece ? `call of ${piece.name}` : piece.type === "reasoning" ? piece.type : `${message.role} message`;
  return { verb, what: `the ${kind}${"text" in piece ? ` ${shown(piece.text)}` : ""}`, path: piece.path, item };
}

export function describeLoss(context: Context, { verb, what, path, item }: Loss, emulateTools: boolean): string {
  const canEmulate = verb === "drops" && item && ("name" in item.piece || item.message.result) && !emulateTools;
  const remedy = canEmulate ? EMULATE : OTHER_TEMPLATE;
  const forms = item && formsFor(context, item.message.role);
  if (!item || !isPrinted(context.can.userForms) || (forms && isPrinted(forms)))
    return `In this chat the template ${verb} ${what} (${describePath(path)})${remedy}`;
  const { roleName, rolePath } = item.message;
  return `The template drops or refuses messages of role "${roleName}" (${describePath(rolePath)})${remedy}`;
}

/** Reports what the template does by design or without harm, and returns the first thing that it loses. */
export function checkOutline(context: Context, items: Item[], { faults }: Outline): Loss | undefined {
  for (const [place, fault] of faults) {
    const { piece } = items[place];
    if (fault !== "drops" && fault !== "moves") report(context, fault, piece);
    else if (fault === "drops" && "type" in piece && piece.type === "reasoning")
      report(context, "droppedReasoning", piece);
    else return lossOf(items[place], fault);
  }
  return undefined;
}

/** A switch that the template takes out of a user's or a system's text is meant to vanish. */
function findsText(
  { prober }: Context,
  search: PromptSearch,
  { role }: ChatMessage,
  text: string,
  floor?: number,
): boolean {
  if (search.text(text, floor)) return true;
  if (!search.isLoose || role === "assistant" || role === "tool") return false;
  const isSwitch = (word: string, place: number): boolean => place % 2 === 1 && takesAsSwitch(prober, role, word);
  const kept = text.split(SWITCH).map((word, place) => (isSwitch(word, place) ? "\0" : word));
  return (
    kept.includes("\0") &&
    kept
      .join("")
      .split("\0")
      .every((stretch) => search.text(stretch, floor))
  );
}

function findsItem(context: Context, search: PromptSearch, { message, piece }: Item, floor?: number): boolean {
  if ("type" in piece)
    return piece.type === "data"
      ? search.value(piece.value, floor)
      : findsText(context, search, message, (piece as TextPart).text, floor);
  // The name may come after the arguments.
  const start = floor ?? search.at;
  if (!search.text(piece.name, floor)) return false;
  return piece.asText
    ? search.text(jsonOf(piece), start)
    : search.value(piece.arguments, search.isLoose ? start : floor);
}

/** Text under a key that the reader doesn't know is the message itself, where that has no other. */
function checkFields(context: Context, search: PromptSearch, message: ChatMessage): Loss | undefined {
  const { fields, parts, calls, role } = message;
  for (const key in fields) {
    if (key === "role" || key === "content" || KNOWN_FIELD.test(key) || (key === "name" && message.result)) continue;
    const value = fields[key];
    const path = [...message.path, key];
    const hasText =
      typeof value === "string"
        ? /\S/.test(value)
        : (typeof value === "object" && !Array.isArray(value)) || (value as unknown[]).length > 0;
    if (!hasText || readsField(context.prober, role, key, value)) continue;
    const isAll = key !== "name" && parts.every(isBlank) && (!calls.length || TEXT_FIELD.test(key));
    if (!isAll) report(context, "unreadField", { path });
    else if (!search.value(value, 0))
      return { verb: "drops", what: `the field "${key}", and finds no "content"`, path };
  }
  return undefined;
}

/** Templates choose among a document's fields, so only its longest text must be there. */
function mainTextOf(document: Chat["documents"][0]): string {
  const texts = dictPairs(document).map(([, value]) => (typeof value === "string" ? value : ""));
  return texts.reduce((longest, text) => (text.length > longest.length ? text : longest), "");
}

function searchPrompt(
  context: Context,
  chat: Chat,
  items: Item[],
  search: PromptSearch,
  outline?: Outline,
): Loss | undefined {
  // With no outline the order is unknown, and so is whether reasoning is left out by design.
  for (const place of outline?.order ?? items.keys()) {
    const item = items[place];
    if (findsItem(context, search, item, outline ? undefined : 0)) continue;
    if (outline || !search.isLoose || (item.piece as TextPart).type !== "reasoning") return lossOf(item, "cuts");
    report(context, "droppedReasoning", item.piece);
  }
  search.at = 0;
  for (const tool of outline?.printsTools === false ? [] : chat.tools) {
    const lost = textsOfTool(tool).find((text) => !search.text(text, 0));
    if (lost !== undefined)
      return { verb: "drops", what: `${shown(lost)} from the tool "${tool.name}"`, path: tool.path };
  }
  search.at = 0;
  const lost = chat.documents.findIndex((document) => !search.text(mainTextOf(document), 0));
  if (lost >= 0) return { verb: "drops", what: "the document", path: ["documents", lost] };
  for (const message of chat.messages) {
    const loss = checkFields(context, search, message);
    if (loss) return loss;
  }
  return undefined;
}

/** Most prompts hold their texts as they stand, and the exact search is much the quicker. */
export function checkPrompt(
  context: Context,
  chat: Chat,
  items: Item[],
  prompt: string,
  outline?: Outline,
): Loss | undefined {
  const { length } = context.changes;
  if (!searchPrompt(context, chat, items, new PromptSearch(prompt, false), outline)) return undefined;
  context.changes.length = length;
  return searchPrompt(context, chat, items, new PromptSearch(prompt, true), outline);
}
