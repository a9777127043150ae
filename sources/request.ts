import type { Request } from "../runtime/chat/request.ts";
import { parseJson } from "../runtime/json/parse.ts";
import { dictPairs, makeDict } from "../runtime/values/dict.ts";
import { isDict } from "../runtime/values/kinds.ts";

/** A request from its JSON. A bare list is taken as its messages. `label` is what errors call the text. */
export function parseRequest(text: string, label: string, overrides: Partial<Request> = {}): Request {
  if (!text.trim()) throw new Error(`${label} is empty. A request is JSON: {"messages": [...]}`);
  const value = parseJson(text, label);
  if (Array.isArray(value)) return { messages: value, ...overrides };
  if (!isDict(value)) throw new Error(`${label} must hold a request, {"messages": [...]}, or a list of messages`);
  return makeDict([...dictPairs(value), ...Object.entries(overrides)]) as Request;
}
