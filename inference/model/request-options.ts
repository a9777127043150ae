// Some options are also fields of a request, as in OpenAI's API, and some templates read those fields.
import { attempt } from "../../runtime/attempt.ts";
import { badRequest, type Request } from "../../runtime/chat/request.ts";
import { definitionOf, type Template } from "../../runtime/chat/template.ts";
import { dictGet, dictPairs, makeDict } from "../../runtime/values/dict.ts";
import { isDict } from "../../runtime/values/kinds.ts";
import { REPLY_OPTIONS, type ReplyOptions, specsOf } from "../options/options.ts";
import { mustBe } from "./plan.ts";

const FIELDS = specsOf(REPLY_OPTIONS).flatMap(([option, { fields = [], isReadFromRequest, type }]) =>
  isReadFromRequest ? fields.map((field) => ({ field, option, type })) : [],
);

export function mentions(template: Template, variable: string): boolean {
  return definitionOf(template).sources.some(({ source }) => source.includes(variable));
}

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
    else if (!mentions(template, field)) badRequest(`${field} ${mustBe(type, value)}`);
  }
  return options;
}

/** Sets the variables by which a template tells the model of these options, but for any that make it fail. */
export function withOptionVariables(
  template: Template,
  given: Request,
  options: ReplyOptions,
  adapted: (request: Request) => Request,
): Request {
  let request = given;
  for (const { field, option } of FIELDS) {
    const value = options[option];
    if (value == null || option === "maxNewTokens" || !isDict(request) || !mentions(template, field)) continue;
    // Some templates take any format for a schema to follow, and plain text is what they ask for without one.
    if (option === "responseFormat" && dictGet(value as Request, "type") === "text") continue;
    const told = makeDict([...dictPairs(request), [field, value]]) as Request;
    if (typeof attempt(() => template.apply(adapted(told))) === "string") request = told;
  }
  return request;
}
