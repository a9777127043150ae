// Which of a row's columns a template gets to see.

import type { Prober } from "../../chat/probe/prober.ts";
import { findScopes } from "../../compiler/analyze/scopes.ts";
import { findTraits } from "../../compiler/analyze/traits.ts";
import { parse } from "../../compiler/syntax/parse.ts";
import type { Request } from "../../runtime/chat/request.ts";
import { definitionOf } from "../../runtime/chat/template.ts";
import { DEFAULT_LIMITS } from "../../runtime/limits.ts";
import { type Counts, count } from "../counts.ts";
import { editFields } from "./edit.ts";

const CHAT_COLUMNS = ["messages", "tools", "documents", "add_generation_prompt", "continue_final_message"];

function variablesRead({ template }: Prober): Set<string> {
  const { sources, limits: own } = definitionOf(template);
  const limits = { ...DEFAULT_LIMITS, ...own };
  const names = sources.flatMap(({ source }) => {
    const statements = parse(source, limits);
    return [...findScopes(statements, findTraits(statements, limits)).freeNames];
  });
  return new Set([...CHAT_COLUMNS, ...names]);
}

/** A template is probed afresh for each setting of its variables, so a column such as `id` must not pass for one. */
export function withoutUnread(prober: Prober, request: Request): Request {
  const read = prober.learn(variablesRead);
  const kept: Request = { messages: request.messages };
  for (const name in request) if (read.has(name)) kept[name] = request[name];
  return kept;
}

/** The tokenizer trusts a variable such as `bos_token`, as the caller's own. In a row it is data. */
export function withoutTokens(prober: Prober, request: Request, counts: Counts): Request {
  const own = prober.specialTokens;
  const edited = editFields(request, (value, name) =>
    name.endsWith("_token") && value !== own[name] ? undefined : value,
  );
  if (edited !== request) count(counts, "ignoredTokenColumns");
  return edited;
}
