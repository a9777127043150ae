// A message's role and content, in a form that the template prints.
import { badRequest } from "../../runtime/chat/request.ts";
import { stringifyJson } from "../../runtime/json/dump.ts";
import { viewOf } from "../../runtime/values/fields.ts";
import {
  type ChatMessage,
  type ContentForm,
  describePath,
  isInContent,
  isText,
  type MediaPart,
  messageFrom,
  type Part,
} from "../model/chat.ts";
import { formOf } from "../model/parts.ts";
import { type ContentForms, isPrinted } from "../probe/content.ts";
import { isOwnRole, printsPart, roleForms } from "../probe/roles.ts";
import { SAMPLE } from "../probe/words.ts";
import { type Context, report } from "./changes.ts";

const MEDIA_KIND = /^(?:input_)?(image|audio|video)(?:_url)?$/;

export const dataAsText = (part: Part): Part =>
  part.type === "data"
    ? { type: "text", text: stringifyJson(part.value, false), author: "data", path: part.path }
    : part;

/** The lists that `joined` made. Only these may grow in place, which makes joining many messages linear. */
const growing = new WeakSet<Part[]>();

/** `into`, with the parts of two messages and a blank line between. `first` is not to be used again. */
export function joined(into: ChatMessage, first: ChatMessage, second: ChatMessage): ChatMessage {
  const said = ({ parts }: ChatMessage): Part[] => parts.map(dataAsText).filter((part) => !isText(part) || part.text);
  const parts = growing.has(first.parts) ? first.parts : said(first);
  let meets = true;
  for (const part of said(second)) {
    parts.push(meets && isInContent(part) && part.type !== "reasoning" ? ({ ...part, joint: "\n\n" } as Part) : part);
    meets &&= !isInContent(part) || part.type === "reasoning";
  }
  growing.add(parts);
  return { ...into, parts, form: first.form === "parts" || second.form === "parts" ? "parts" : "string" };
}

/** Called before messages are shared between attempts, so that no attempt adds to another's lists. */
export function stopGrowing(messages: readonly ChatMessage[]): void {
  for (const { parts } of messages) growing.delete(parts);
}

export function formsFor({ prober, can }: Context, role: string): ContentForms | undefined {
  if (role === "user" || role === "assistant") return role === "user" ? can.userForms : can.assistantForms;
  if (role === "system" || role === "developer") return can.systemForms;
  return role === "tool" ? can.resultForms : roleForms(prober, role);
}

function roleNameFor({ prober, can }: Context, { role, roleName }: ChatMessage): string {
  if (roleName !== role && isOwnRole(prober, roleName, role)) return roleName;
  return (role === "tool" && can.resultForms?.role) || role;
}

/** The first of the names of a part's kind that the template prints in a message of this role. */
function printedKind({ prober }: Context, { kind, fields }: MediaPart, role: string): string | false | undefined {
  const usual = MEDIA_KIND.exec(kind)?.[1];
  const sample = (type: string): MediaPart["fields"] => ({
    type,
    [type]: type.includes("_") ? { url: SAMPLE } : SAMPLE,
  });
  return usual
    ? [kind, usual, `${usual}_url`].find((type) =>
        prober.remember(`part ${type} ${role}`, () => printsPart(prober, sample(type), role)),
      )
    : printsPart(prober, fields, role) && kind;
}

/** What a template can't show in a result, such as a screenshot, goes in a user's message after the round's results. */
export function moveResultMedia(context: Context, messages: ChatMessage[]): ChatMessage[] {
  let moved: Part[] = [];
  return messages.flatMap((message, at) => {
    if (!message.result) return message;
    const parts = message.parts.filter((part) => {
      if (part.type !== "media" || printedKind(context, part, "tool") || !printedKind(context, part, "user"))
        return true;
      report(context, "movedMedia", part);
      return !moved.push(part);
    });
    const result: ChatMessage = parts.length < message.parts.length ? { ...message, parts, form: "string" } : message;
    if (messages[at + 1]?.result || !moved.length) return result;
    const shown = messageFrom(message, "user", moved);
    moved = [];
    return [result, shown];
  });
}

function spellMedia(context: Context, part: MediaPart, role: string): MediaPart {
  const { kind, fields, path } = part;
  const printed = printedKind(context, part, role);
  if (!printed)
    badRequest(
      `The template can't show a part of type "${kind}" in a message of role "${role}" (${describePath(path)})`,
    );
  if (printed === kind) return part;
  report(context, "content", part);
  const source = fields[printed] ?? viewOf(fields[kind]).url ?? fields[kind];
  return { ...part, kind: printed, fields: { ...fields, type: printed, [printed]: source } };
}

const isPlainText = ({ type }: Part): boolean => type === "text";
const emptyFormOf = (content: unknown): ContentForm => (content === null ? "null" : formOf(content, false));

function formFor(context: Context, message: ChatMessage): ContentForm {
  const { can } = context;
  const { form, role, calls } = message;
  if (form === "string" && !calls.length && message.parts.every(isPlainText)) return textFormFor(context, message);
  const content = message.parts.every(isInContent) ? message.parts : message.parts.filter(isInContent);
  if (calls.length && can.callForm && content.every((part) => isText(part) && !part.text))
    return form === "none" && can.callAlternatives.noContent ? form : emptyFormOf(can.callForm.empty.content);
  if (
    content.some(({ type }) => type === "media" || type === "reasoning") &&
    !content.some(({ type }) => type === "tag")
  )
    return "parts";
  const [first] = content;
  if (form === "data" && first?.type === "data" && role === "tool" && typeof first.value === "object") {
    if (can.takesDataResult[Array.isArray(first.value) ? "list" : "object"]) return form;
  }
  return textFormFor(context, message);
}

function textFormFor(context: Context, { form, role }: ChatMessage): ContentForm {
  const forms = formsFor(context, role);
  // A template may print this chat though it refuses the samples, as some do that take one part in a message.
  if (!forms || !isPrinted(forms)) return form === "parts" ? form : "string";
  if (forms.strings) return "strings";
  return forms.parts && (form === "parts" || form === "strings" || !forms.string) ? "parts" : "string";
}

export function spellContent(context: Context, message: ChatMessage): ChatMessage {
  const roleName = roleNameFor(context, message);
  const hasMedia = message.parts.some(({ type }) => type === "media");
  const form = hasMedia ? "parts" : formFor(context, message);
  if (roleName !== message.roleName) report(context, "role", { path: message.rolePath });
  if (form !== message.form) report(context, "content", message);
  else if (roleName === message.roleName && !hasMedia) return message;
  const parts = message.parts.map((part) =>
    part.type === "media" ? spellMedia(context, part, message.role) : form === "data" ? part : dataAsText(part),
  );
  return { ...message, roleName, form, parts };
}
