// A reply's limit and salt may be fields of a request, as in OpenAI's API, and some templates read those fields.
import { readsVariable } from "../../chat/probe/prober.ts";
import { badRequest, type Request } from "../../runtime/chat/request.ts";
import type { Template } from "../../runtime/chat/template.ts";
import { dictGet } from "../../runtime/values/dict.ts";
import { isDict } from "../../runtime/values/kinds.ts";
import { REPLY_OPTIONS, type ReplyOptions, specsOf } from "../options/options.ts";
import { mustBe } from "./plan.ts";

const FIELDS = specsOf(REPLY_OPTIONS).flatMap(([option, { fields = [], isReadFromRequest, type }]) =>
  isReadFromRequest ? fields.map((field) => ({ field, option, type })) : [],
);

/** The options that a request sets and `given` doesn't. A value in a shape of the template's own is left to it. */
export function optionsIn(template: Template, request: Request, given: ReplyOptions): ReplyOptions {
  // The template says what is wrong with a malformed request.
  if (!isDict(request)) return {};
  const options: Record<string, unknown> = {};
  for (const { field, option, type } of FIELDS) {
    const found = dictGet(request, field);
    const value = found instanceof Number ? Number(found) : found;
    if (value == null || given[option] != null) continue;
    if (type.allows(value)) options[option] = value;
    else if (!readsVariable(template, field)) badRequest(`${field} ${mustBe(type, value)}`);
  }
  return options;
}
