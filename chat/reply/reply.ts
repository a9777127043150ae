import { badRequest, type Request } from "../../runtime/chat/request.ts";
import type { Template } from "../../runtime/chat/template.ts";
import { adapt } from "../adapt/adapt.ts";
import { sharingBudget } from "../probe/budget.ts";
import { renderTurn } from "../probe/calls.ts";
import { attempt } from "../probe/outcome.ts";
import { fieldsOf, type Prober, proberOf } from "../probe/prober.ts";
import { CallReader } from "./calls.ts";
import { replyFormat } from "./format.ts";
import { Parser, type ReplyMessage, type ReplyParser, type State } from "./parser.ts";
import { endsWithUnits } from "./pattern.ts";
import { Toolbox } from "./schema.ts";
import { literalText, type ReplyFormat } from "./tree.ts";

function promptOf(prober: Prober, request: Request | undefined): string {
  const prompted = { ...fieldsOf(request), add_generation_prompt: true } as Request;
  for (const shaped of [() => prompted, () => adapt(prober.template, prompted)]) {
    const prompt = attempt(() => prober.template.apply(shaped()));
    if (typeof prompt === "string") return prompt;
  }
  return renderTurn(prober, [], { add_generation_prompt: true }) ?? "";
}

function firstState(prober: Prober, { reasoning }: ReplyFormat, request: Request | undefined): State {
  const continued = fieldsOf(request).continue_final_message;
  if (continued) return continued === true || continued === "content" ? "content" : "reasoning";
  const opener = reasoning?.open.accepted.options.at(-1);
  return opener && endsWithUnits(promptOf(prober, request), literalText(opener)) ? "opened" : "start";
}

export function formatOf(template: Template, request?: Request): ReplyFormat {
  return proberOf(template, request, true).learn(replyFormat);
}

/** The streaming form of `parseReply`. */
export function createReplyParser(template: Template, request?: Request): ReplyParser {
  return sharingBudget(() => parserFor(template, request));
}

function parserFor(template: Template, request: Request | undefined): ReplyParser {
  const prober = proberOf(template, request, true);
  const format = prober.learn(replyFormat);
  const { tools, messages } = fieldsOf(request);
  const calls = Array.isArray(tools) && !tools.length ? undefined : format.calls;
  const reader = calls && new CallReader(calls, new Toolbox(tools), request === undefined);
  return new Parser(format, reader, firstState(prober, format, request), Array.isArray(messages) ? messages.length : 0);
}

/**
 * The message that a model's generated text stands for. `request` is what it was asked: its tools give the arguments
 * their types, and its prompt may have opened the reasoning. What can't be read as a call stays in `content`.
 */
export function parseReply(template: Template, text: string, request?: Request): ReplyMessage {
  if (typeof text !== "string") badRequest("parseReply takes the generated text as a string");
  const parser = createReplyParser(template, request);
  parser.push(text);
  parser.end();
  return parser.message;
}
