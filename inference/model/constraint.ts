// From what a caller asks of a reply to the constraint that an engine is given. It loads only when there may be one.

import type { Plan } from "../../chat/plan/reply.ts";
import type { StructuralTag } from "../../chat/reply/constraints.ts";
import { endsWithUnits } from "../../chat/reply/format/pattern.ts";
import { literalText } from "../../chat/reply/format/tree.ts";
import { type Asked, askedOf } from "../../chat/reply/grammar/asked.ts";
import { startOf } from "../../chat/reply/grammar/opening.ts";
import { constraintOf } from "../../chat/reply/grammar/reply-grammar.ts";
import type { ReplyMessage } from "../../chat/reply/message.ts";
import { formatOf, type Question, questionOf } from "../../chat/reply/reply.ts";
import type { Request } from "../../runtime/chat/request.ts";
import { isJson } from "../../runtime/json/parse.ts";
import { EndpointError } from "../endpoint/endpoint-error.ts";
import type { Engine, SplitConstraint } from "../engine/job.ts";
import type { Constraint } from "../sampling/grammar/constraint.ts";
import { tokenTableOf } from "../sampling/grammar/token-table.ts";
import type { PromptTokenizer } from "../tokenizer/chat-tokenizer.ts";
import { markerTokens } from "../tokenizer/reply-markers.ts";
import type { Vocabulary } from "../tokenizer/vocabulary.ts";

export interface ConstrainedModel {
  engine: Engine;
  tokenizer: PromptTokenizer;
  endTokens: number[];
}

export interface ReplyConstraint {
  constraint: Constraint;
  split?: SplitConstraint;
  /** Set if a server is to force a call or JSON, which it does by text. It throws if the message is neither. */
  checkServerObeyed?(message: ReplyMessage): void;
}

/** A Metaspace vocabulary starts a text with a space, which decoding drops. */
function dropsFirstSpace(vocabulary: Vocabulary): boolean {
  const id = vocabulary.idOf("▁a");
  return id !== undefined && vocabulary.decode([id], false) === "a";
}

function afterOptionalSpace({ type, format }: StructuralTag): StructuralTag {
  return { type, format: { type: "sequence", elements: [{ type: "grammar", grammar: 'root ::= " "?' }, format] } };
}

function checkObeyed({ content, tool_calls }: ReplyMessage, takesJson: boolean): void {
  if (tool_calls || (takesJson && isJson(content))) return;
  throw new EndpointError(
    "unsupported",
    `ignored the constraint: its reply is not ${takesJson ? "JSON" : "a call"}. ` +
      "It may be too old, or have a reasoning parser that isn't this template's.",
  );
}

/** Undefined if the template has no reasoning, or the prompt is past it. */
function splitAtReasoning(
  { template, encoder }: PromptTokenizer,
  question: Question,
  asked: Asked,
): SplitConstraint | undefined {
  const format = formatOf(template, question.request);
  const { place, mayReason } = startOf(question, format);
  const closers = format.reasoning?.close.options.map(literalText) ?? [];
  const prompt = question.prompt();
  if (!format.reasoning || !closers.length || place === "content") return undefined;
  if (closers.some((closer) => endsWithUnits(prompt, closer))) return undefined;
  const { afterPrompt, own } = format.reasoning.open;
  const opener = place === "start" ? literalText(afterPrompt ?? own) : "";
  const request = { ...question.request, continue_final_message: false } as Request;
  const rest = constraintOf(questionOf(template, request, prompt + opener + closers[0]), asked);
  return (
    rest && {
      mayReason,
      opener: opener.trim(),
      closers: closers.map((closer) => closer.trim()),
      opening: encoder.encode(opener),
      closing: encoder.encode(closers[0]),
      rest,
    }
  );
}

/** Undefined if any reply will do. */
export function constrainReply(
  { engine, tokenizer, endTokens }: ConstrainedModel,
  question: Question,
  plan: Plan,
): ReplyConstraint | undefined {
  const { template, vocabulary } = tokenizer;
  const asked = askedOf(plan);
  const { calling, json, tools } = asked;
  const isForced = calling === "required" || json !== undefined;
  const ends = endTokens.flatMap((id) => vocabulary.tokenOf(id) ?? []);

  if (engine.serverGrammar) {
    const tokens = engine.serverGrammar.knowsEndTokens ? { markers: [], ends } : undefined;
    const tag = constraintOf(question, asked, tokens);
    const isStrict = calling === "auto" && tools.some(({ parameters }) => parameters.document.isStrict);
    const checkServerObeyed = isForced ? (message: ReplyMessage) => checkObeyed(message, !!json) : undefined;
    const isOptional = !isForced && !isStrict;
    // The grammar of calls that the model may make starts at their opener, wherever the server starts it.
    const split = isOptional ? undefined : splitAtReasoning(tokenizer, question, asked);
    return tag && { constraint: { tag, isOptional }, split, checkServerObeyed };
  }

  const markers = [...markerTokens(tokenizer, formatOf(template, question.request)).values()];
  const hasSpareSpace = isForced && !plan.chat.continues && dropsFirstSpace(vocabulary);
  const [tag, exactTag] = (["masks", "check"] as const).map((reader) => {
    const own = constraintOf(question, asked, { markers, ends, reader });
    return own && hasSpareSpace ? afterOptionalSpace(own) : own;
  });
  if (!tag) return undefined;
  const tokens = tokenTableOf(vocabulary, markers, endTokens);
  return { constraint: JSON.stringify(tag) === JSON.stringify(exactTag) ? { tag, tokens } : { tag, exactTag, tokens } };
}
