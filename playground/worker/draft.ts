import { adapt } from "../../chat/adapt/adapt.ts";
import { badRequest, type Request } from "../../runtime/chat/request.ts";
import type { Definition, Template } from "../../runtime/chat/template.ts";
import { parseJson } from "../../runtime/json/parse.ts";
import { isDict } from "../../runtime/values/kinds.ts";

/** What the editors hold. */
export interface Draft {
  template: string;
  /** The one that it is compared with. */
  other: string;
  request: string;
  reply: string;
  specialTokens: Record<string, string>;
  adapts: boolean;
}

export const definitionOf = (draft: Draft, which: "template" | "other" = "template"): Definition => ({
  sources: [{ name: "default", file: which === "other" ? "second template" : "template", source: draft[which] }],
  specialTokens: draft.specialTokens,
});

export function requestIn({ request }: Draft): Request {
  const value = parseJson(request, "request");
  if (Array.isArray(value)) return { messages: value };
  return isDict(value) ? (value as Request) : badRequest('A request is an object, such as { "messages": [] }');
}

export const requestFor = (template: Template, draft: Draft): Request =>
  draft.adapts ? adapt(template, requestIn(draft)) : requestIn(draft);
