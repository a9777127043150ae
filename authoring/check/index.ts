// "chatc/check"
import type { ChatTokenizer, PromptTokenizer } from "../../inference/tokenizer/chat-tokenizer.ts";
import { prependsToken } from "../../inference/tokenizer/post-processor.ts";
import { badRequest, type Request } from "../../runtime/chat/request.ts";
import { definitionOf, type Template } from "../../runtime/chat/template.ts";
import { check as checkDefinition, type Report } from "./check.ts";
import type { Finding } from "./finding.ts";

export type { Finding };

export interface CheckOptions {
  /** The model's tokenizer, for the rules on tokens. It also supplies the special tokens. */
  tokenizer?: ChatTokenizer;
  /** Your own chats to try. */
  requests?: readonly Request[];
  /** The names of rules to turn off. */
  ignore?: readonly string[];
}

export interface CheckResult {
  templates: Omit<Report, "findings">[];
  findings: Finding[];
}

/** Finds mistakes in a template, or in the text of one, which then needn't compile. */
export function check(template: Template | string, { requests, ignore, ...options }: CheckOptions = {}): CheckResult {
  const tokenizer = options.tokenizer as PromptTokenizer | undefined;
  if (tokenizer && !tokenizer.vocabulary)
    badRequest("tokenizer must come from createTokenizer, loadTokenizer or loadModel");
  if (requests && !Array.isArray(requests)) badRequest("requests must be a list of requests");
  const own =
    typeof template === "string"
      ? { sources: [{ name: "default", file: "<template>", source: template }], specialTokens: {} }
      : definitionOf(template);
  const definition = { ...own, specialTokens: { ...own.specialTokens, ...tokenizer?.settings.specialTokens } };
  const tokenizerAddsBos = tokenizer && prependsToken(tokenizer.vocabulary.postProcessor);
  const reports = checkDefinition(definition, { tokenizer, tokenizerAddsBos, requests, ignore });
  return {
    templates: reports.map(({ findings: _, ...report }) => report),
    findings: reports.flatMap(({ findings }) => findings),
  };
}
