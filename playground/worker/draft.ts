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
  /** The second template's own. */
  otherTokens: Record<string, string>;
  adapts: boolean;
}

type Which = "template" | "other";

/** A second template with no special tokens of its own has the first's, as in `chatc diff`. */
export const specialTokensOf = ({ specialTokens, otherTokens }: Draft, which: Which): Record<string, string> =>
  which === "other" && Object.keys(otherTokens).length ? otherTokens : specialTokens;

export const definitionOf = (draft: Draft, which: Which = "template"): Definition => ({
  sources: [{ name: "default", file: which === "other" ? "second template" : "template", source: draft[which] }],
  specialTokens: specialTokensOf(draft, which),
});

export function requestIn({ request }: Draft): Request {
  const value = parseJson(request, "request");
  if (Array.isArray(value)) return { messages: value };
  return isDict(value) ? (value as Request) : badRequest('A request is an object, such as { "messages": [] }');
}

export const requestFor = (template: Template, draft: Draft): Request =>
  draft.adapts ? adapt(template, requestIn(draft)) : requestIn(draft);
