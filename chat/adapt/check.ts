// Checks a rendered prompt: every text, argument, result, document and part of a schema is there, whole and in order.
import { badRequest } from "../../runtime/chat/request.ts";
import type { TemplateError } from "../../runtime/errors.ts";
import { dictPairs } from "../../runtime/values/dict.ts";
import { viewOf } from "../../runtime/values/fields.ts";
import { type Dict, isDict } from "../../runtime/values/kinds.ts";
import type { Path } from "../../runtime/values/origin.ts";
import {
  type Chat,
  type ChatMessage,
  type DataPart,
  describePath,
  isBlank,
  isInstruction,
  isText,
  type TextPart,
} from "../model/chat.ts";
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
const SWITCH = /\/\w{1,32}|<[^<>\s]{1,64}>/g;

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
export function checkOutline(
  context: Context,
  chat: Chat,
  items: Item[],
  { faults, printsTools }: Outline,
): Loss | undefined {
  for (const [place, fault] of faults) {
    const { piece } = items[place];
    if (fault !== "drops" && fault !== "moves") report(context, fault, piece);
    else if (fault === "drops" && "type" in piece && piece.type === "reasoning")
      report(context, "droppedReasoning", piece);
    else return lossOf(items[place], fault);
  }
  if (printsTools || !chat.tools.length) return undefined;
  // A template may hold the tools back after a result, so that the model answers.
  const { role = "user" } = chat.messages.findLast((message) => !isInstruction(message)) ?? {};
  if (role === "user") return { verb: "drops", what: "the tools", path: ["tools"] };
  report(context, "heldBackTools", { path: ["tools"] });
  return undefined;
}

/** Where an item ends in the prompt, or infinity. */
function endOf({ prober }: Context, search: PromptSearch, { message: { role }, piece }: Item, from: number): number {
  if ("name" in piece) {
    // A template may print JSON text as it is, or read it.
    const asText = piece.asText ? search.text(jsonOf(piece), from) : Infinity;
    const asValues =
      piece.arguments && (search.isLoose || !piece.asText) ? search.value(piece.arguments, from) : Infinity;
    // The name may come after the arguments.
    return Math.max(search.text(piece.name, from), Math.min(asText, asValues));
  }
  if (!isText(piece)) return search.value((piece as DataPart).value, from);
  const end = search.text(piece.text, from);
  if (!search.isLoose || role === "assistant" || role === "tool") return end;
  // A switch that the template takes out of a user's or a system's text is meant to vanish.
  const isSwitch = (word: string): boolean => takesAsSwitch(prober, role, word);
  return end < Infinity
    ? end
    : search.text(
        piece.text.replace(SWITCH, (word) => (isSwitch(word) ? "" : word)),
        from,
      );
}

/** Reports the fields that the template never reads. In a message that says nothing else, such a field is its text. */
export function checkFields(context: Context, messages: readonly ChatMessage[], prompt: string): void {
  let search: PromptSearch | undefined;
  for (const { fields, parts, calls, role, result, path: place } of messages) {
    for (const key in fields) {
      if (key === "role" || key === "content" || KNOWN_FIELD.test(key) || (key === "name" && result)) continue;
      const value = fields[key];
      if (!(isDict(value) ? dictPairs(value) : (value as ArrayLike<unknown>)).length) continue;
      if (readsField(context.prober, role, key, value)) continue;
      const path = [...place, key];
      if (key === "name" || !parts.every(isBlank) || (calls.length && !TEXT_FIELD.test(key))) {
        report(context, "unreadField", { path });
        continue;
      }
      search ??= new PromptSearch(prompt, true);
      if (search.value(value, 0) === Infinity)
        badRequest(`The template doesn't read ${describePath(path)}. Put the message's text in "content"`);
    }
  }
}

/** Templates choose among a document's fields, so only its `text`, or else its longest string, must be there. */
function mainTextOf(document: Dict): string {
  const fields = viewOf(document);
  const texts = Object.values(fields.text ? [fields.text] : fields).filter((value) => typeof value === "string");
  return texts.reduce((longest, text) => (text.length > longest.length ? text : longest), "");
}

function searchPrompt(
  context: Context,
  chat: Chat,
  items: Item[],
  search: PromptSearch,
  outline?: Outline,
): Loss | undefined {
  let end = 0;
  for (const place of outline?.order ?? items.keys()) {
    const item = items[place];
    // With no outline the order is unknown, and so is whether reasoning is left out by design.
    end = endOf(context, search, item, outline ? end : 0);
    if (end < Infinity) continue;
    if (outline || !search.isLoose || (item.piece as TextPart).type !== "reasoning") return lossOf(item, "cuts");
    report(context, "droppedReasoning", item.piece);
  }
  end = 0;
  /** Tools and documents mostly come in their order, so each is looked for after the last one first. */
  const isMissing = (text: string): boolean => {
    end = search.text(text, end);
    if (end === Infinity) end = search.text(text, 0);
    return end === Infinity;
  };
  for (const tool of outline?.printsTools === false ? [] : chat.tools) {
    const lost = textsOfTool(tool).find(isMissing);
    if (lost !== undefined)
      return { verb: "drops", what: `${shown(lost)} from the tool "${tool.name}"`, path: tool.path };
  }
  const lost = chat.documents.map(mainTextOf).findIndex(isMissing);
  if (lost >= 0) return { verb: "drops", what: "the document", path: ["documents", lost] };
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
