// Arrow gives each object of a column the fields of all the others, as nulls, and writes those into JSON Lines.

import type { Message, Request } from "../../runtime/chat/request.ts";
import { viewOf } from "../../runtime/values/fields.ts";
import { type Counts, count } from "../counts.ts";
import { editFields, editItems } from "./edit.ts";

/** The keywords whose values are data, in which a null is real. */
const DATA_KEYWORDS = new Set(["default", "const", "enum", "example", "examples", "strict"]);
/** The keywords whose keys are the user's names. */
const NAMING_KEYWORDS = new Set(["properties", "patternProperties", "$defs", "definitions"]);
/** With one of these, a schema may allow more than its `properties`. */
const OPEN_KEYWORDS = ["additionalProperties", "patternProperties", "$ref", "anyOf", "oneOf", "allOf"];

/** A tool is walked as a schema is, since no null of its own means anything either. */
function unpaddedSchema(schema: unknown, counts: Counts, holdsNames = false): unknown {
  if (Array.isArray(schema)) return editItems(schema, (item) => unpaddedSchema(item, counts));
  return editFields(schema, (value, key) => {
    if (typeof value !== "object" || (!holdsNames && DATA_KEYWORDS.has(key))) return value;
    if (value !== null) return unpaddedSchema(value, counts, !holdsNames && NAMING_KEYWORDS.has(key));
    count(counts, "nullProperties");
    return undefined;
  });
}

function unpaddedArguments(values: unknown, schema: unknown, counts: Counts): unknown {
  const fields = viewOf(schema);
  if (Array.isArray(values)) return editItems(values, (item) => unpaddedArguments(item, fields.items, counts));
  if (!fields.properties) return values;
  const declared = viewOf(fields.properties);
  return editFields(values, (value, key) => {
    if (typeof value !== "object") return value;
    if (Object.hasOwn(declared, key)) return value && unpaddedArguments(value, declared[key], counts);
    if (value !== null || OPEN_KEYWORDS.some((keyword) => fields[keyword])) return value;
    count(counts, "nullArguments");
    return undefined;
  });
}

const calledIn = (one: unknown): Readonly<Record<string, unknown>> => viewOf(viewOf(one).function ?? one);
const withoutNull = (value: unknown): unknown => value ?? undefined;

function unpaddedCall(call: unknown, tools: readonly unknown[], counts: Counts): unknown {
  const { name } = calledIn(call);
  const tool = tools.find((one) => calledIn(one).name === name);
  const editField = (value: unknown, key: string): unknown => {
    if (key === "function" && value) return editFields(value, editField);
    if (key !== "arguments") return withoutNull(value);
    return tool ? unpaddedArguments(value, calledIn(tool).parameters ?? { properties: {} }, counts) : value;
  };
  return editFields(call, editField);
}

/** Templates ask whether a call or a part has a field, and so take a null for a value. `apply` drops a message's own. */
function unpaddedMessage(message: Message, tools: readonly unknown[], counts: Counts): Message {
  return editFields(message, (value, key) => {
    if (!Array.isArray(value)) return value;
    if (key === "tool_calls")
      return value.length ? editItems(value, (call) => unpaddedCall(call, tools, counts)) : undefined;
    // A tool's result may be a list of any data.
    if (key !== "content" || (message.role === "tool" && !value.every((part) => viewOf(part).type === "text")))
      return value;
    return editItems(value, (part) => editFields(part, withoutNull));
  });
}

/** Most rows have no padding, and this is much quicker than looking for it in its places. */
function mayBePadded(value: unknown): boolean {
  if (typeof value !== "object") return false;
  if (value === null || value instanceof Map) return true;
  if (Array.isArray(value)) return value.some(mayBePadded);
  for (const key in value) {
    const field = (value as Record<string, unknown>)[key];
    if (typeof field === "object" && mayBePadded(field)) return true;
  }
  return false;
}

export function withoutPadding(request: Request, counts: Counts): Request {
  if (!mayBePadded(request.messages) && !(request.tools && mayBePadded(request.tools))) return request;
  const tools = (request.tools && unpaddedSchema(request.tools, counts)) as Request["tools"];
  const offered = Array.isArray(tools) ? tools : [];
  const messages = editItems(request.messages, (message) => unpaddedMessage(message, offered, counts));
  if (tools !== request.tools) return { ...request, tools, messages };
  return messages === request.messages ? request : { ...request, messages };
}
