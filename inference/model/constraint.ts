// From what a caller asks of a reply to the constraint that an engine is given. It loads only when there may be one.
import type { Constraints, StructuralTag } from "../../chat/reply/constraints.ts";
import { askedOf } from "../../chat/reply/grammar/asked.ts";
import { constraintOf } from "../../chat/reply/grammar/reply-grammar.ts";
import type { ReplyMessage } from "../../chat/reply/message.ts";
import { formatOf } from "../../chat/reply/reply.ts";
import type { Request } from "../../runtime/chat/request.ts";
import { fields } from "../../runtime/values/lookup.ts";
import { ModelError } from "../../sources/model-error.ts";
import type { Engine } from "../engine/job.ts";
import type { Constraint } from "../sampling/grammar/constraint.ts";
import { tokenTableOf } from "../sampling/grammar/token-table.ts";
import type { PromptTokenizer } from "../tokenizer/chat-tokenizer.ts";
import type { Vocabulary } from "../tokenizer/vocabulary.ts";
import { markerTokens } from "./reply-markers.ts";

export interface ConstrainedModel {
  engine: Engine;
  tokenizer: PromptTokenizer;
  endTokens: number[];
}

export interface ReplyConstraint {
  constraint: Constraint;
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

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

function checkObeyed({ content, tool_calls }: ReplyMessage, takesJson: boolean): void {
  if (tool_calls || (takesJson && isJson(content))) return;
  throw new ModelError(
    "unsupported",
    `The server ignored the constraint: its reply is not ${takesJson ? "JSON" : "a call"}. ` +
      "It may be too old, or hold grammars back for a reasoning parser.",
  );
}

/** Undefined if any reply will do. */
export function constrainReply(
  { engine, tokenizer, endTokens }: ConstrainedModel,
  request: Request,
  { toolChoice, responseFormat, parallelToolCalls }: Constraints,
): ReplyConstraint | undefined {
  const { template, vocabulary } = tokenizer;
  // A field that is still only in the request has a shape of the template's own.
  const constraints: Constraints = {
    toolChoice: toolChoice ?? "auto",
    responseFormat: responseFormat ?? { type: "text" },
    parallelToolCalls: parallelToolCalls ?? true,
  };
  const { calling, json, tools } = askedOf(request, constraints);
  const isForced = calling === "required" || json !== undefined;
  const ends = endTokens.flatMap((id) => vocabulary.tokenOf(id) ?? []);

  if (engine.serverGrammar) {
    const tokens = engine.serverGrammar.knowsEndTokens ? { markers: [], ends } : undefined;
    const tag = constraintOf(template, request, constraints, tokens);
    const isStrict = calling === "auto" && tools.some(({ parameters }) => parameters.document.isStrict);
    const checkServerObeyed = isForced ? (message: ReplyMessage) => checkObeyed(message, !!json) : undefined;
    return tag && { constraint: { tag, isOptional: !isForced && !isStrict }, checkServerObeyed };
  }

  const markers = [...markerTokens(tokenizer, formatOf(template, request)).values()];
  const hasSpareSpace = isForced && !fields(request).continue_final_message && dropsFirstSpace(vocabulary);
  const [tag, exactTag] = [true, false].map((isLoose) => {
    const own = constraintOf(template, request, constraints, { markers, ends, isLoose });
    return own && hasSpareSpace ? afterOptionalSpace(own) : own;
  });
  if (!tag) return undefined;
  const tokens = tokenTableOf(vocabulary, markers, endTokens);
  return { constraint: JSON.stringify(tag) === JSON.stringify(exactTag) ? { tag, tokens } : { tag, exactTag, tokens } };
}
