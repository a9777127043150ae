// What makes two histories the same, whatever a client has done to their spelling on the way back.
import { createHash } from "node:crypto";
import { plainValue } from "../../chat/model/calls.ts";
import { type Call, type Chat, type ChatMessage, isReasoning, isText, type Part } from "../../chat/model/chat.ts";
import { planChat } from "../../chat/plan/plan.ts";
import { readsVariable } from "../../chat/probe/prober.ts";
import type { Template } from "../../runtime/chat/template.ts";
import { stringifyJson } from "../../runtime/json/dump.ts";
import { fieldsOf } from "../../runtime/values/fields.ts";

/** A message, as the end of a history. */
export interface Turn {
  /** A digest of the message and of all before it, without reasoning and call ids, which clients drop and replace. */
  key: string;
  /** A digest of the message's reasoning, if it has any. */
  thought?: string;
  callIds: string[];
  /** For a reply, whether the model wrote those ids itself. */
  wroteCallIds?: boolean;
}

/** Fields that the typed message holds in another place. */
const TYPED = ["role", "content", "tool_calls", "tool_call_id"];
/** What clients and proxies note on a message for themselves. */
const BOOKKEEPING = ["id", "status", "cache_control", "annotations", "parsed", "provider_specific_fields"];
const IGNORED = new Set([...TYPED, ...BOOKKEEPING]);
/** These hold for one reply, and agents change them from turn to turn. Most templates don't print them. */
const REPLY_RULES = ["tool_choice", "response_format", "parallel_tool_calls"];
const EMPTY = new Set(["null", '""', "[]", "{}"]);

const digestOf = (...values: unknown[]): string => createHash("sha256").update(JSON.stringify(values)).digest("base64");
const inOrder = (value: unknown): string => stringifyJson(value ?? null, false);
/** The same for a value that a client has parsed and written again, with its keys in any order and `1` for `1.0`. */
const canonical = (value: unknown): string => inOrder(plainValue(value, (keys) => keys.sort()));

const partOf = (part: Part): unknown =>
  isText(part) ? part.text : [inOrder("value" in part ? part.value : part.fields)];
const callOf = (call: Call): unknown => [call.name, call.arguments ? canonical(call.arguments) : [call.json]];

function contentOf({ role, parts }: ChatMessage): unknown {
  const said = parts.filter((part) => !isReasoning(part));
  // The dialects cut a reply's text into parts in different places.
  return role === "assistant" && said.every(isText) ? said.map(partOf).join("").trim() : said.map(partOf);
}

export function turnAfter(key: string, message: ChatMessage): Turn {
  const { role, parts, calls, result, fields } = message;
  const others = Object.keys(fields)
    .filter((name) => !IGNORED.has(name))
    .sort()
    .map((name) => [name, canonical(fields[name])])
    .filter(([, json]) => !EMPTY.has(json));
  // A reply has its reasoning in two fields, and a client may return both.
  const thought = [...new Set(parts.filter(isReasoning).map(({ text }) => text.trim()))].join("");
  return {
    key: digestOf(key, role, contentOf(message), calls.map(callOf), result?.call?.number ?? result?.id, others),
    thought: thought ? digestOf(thought) : undefined,
    callIds: calls.flatMap(({ id }) => id ?? []),
  };
}

/** A key for all that comes before the first message. `owner` names the model and the caller. */
export function startOf(owner: unknown, template: Template, chat: Chat): string {
  // A tool choice may hide tools.
  const { tools, variables } = planChat(template, chat);
  const offered = tools.map((tool) => {
    const { cache_control: _, ...rest } = fieldsOf(tool.offered);
    return inOrder(rest);
  });
  const counts = (name: string): boolean => !REPLY_RULES.includes(name) || readsVariable(template, name);
  const names = Object.keys(variables).filter((name) => variables[name] !== undefined && counts(name));
  return digestOf(
    owner,
    offered,
    inOrder(chat.documents),
    names.sort().map((name) => [name, inOrder(variables[name])]),
  );
}

export function turnsOf(start: string, messages: ChatMessage[]): Turn[] {
  const turns: Turn[] = [];
  for (const message of messages) turns.push(turnAfter(turns.at(-1)?.key ?? start, message));
  return turns;
}
