// Arrow gives each object of a column the fields of all the others, as nulls, and writes those into JSON Lines.

import { parseIfText } from "../../chat/model/expect.ts";
import { functionOf } from "../../chat/model/tools.ts";
import { listOf, referredBy, Schema } from "../../chat/schema/schema.ts";
import type { Message, Request } from "../../runtime/chat/request.ts";
import { type Fields, viewOf } from "../../runtime/values/fields.ts";
import { type Counts, count } from "../counts.ts";
import { holdsArguments } from "../input/column-values.ts";
import { editFields, editItems } from "./edit.ts";

/** The keywords whose values are data, in which a null is real. */
const DATA_KEYWORDS = new Set(["default", "const", "enum", "example", "examples", "strict"]);
/** The keywords whose keys are the user's names. */
const NAMING_KEYWORDS = new Set(["properties", "patternProperties", "$defs", "definitions"]);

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

/** A place in a call's arguments, with what its own schemas say of the keys that an object there has. */
class Place extends Schema {
  readonly #own: Fields[];

  constructor(root: unknown, schemas: unknown[] = [root]) {
    super(root, schemas);
    const choices = schemas.map(viewOf).flatMap((one) => [one, ...[one.anyOf, one.oneOf, one.allOf].flatMap(listOf)]);
    this.#own = choices.flatMap((one) => [one, referredBy(root, viewOf(one).$ref)]).map(viewOf);
  }

  get listsAllProperties(): boolean {
    const isOpen = this.#own.some((one) => one.additionalProperties || one.patternProperties);
    return !isOpen && this.#own.some(({ properties }) => properties);
  }

  requires(key: string): boolean {
    return this.#own.some(({ required }) => listOf(required).includes(key));
  }
}

/** Leaves out each null that `isReal` denies, at any depth. */
function unpaddedArguments(values: unknown, schema: Place, isReal: NullTest, counts: Counts): unknown {
  if (Array.isArray(values)) {
    const item = schema.at("0");
    return editItems(values, (value) => unpaddedArguments(value, item, isReal, counts));
  }
  return editFields(values, (value, key) => {
    if (typeof value !== "object") return value;
    if (value !== null) return unpaddedArguments(value, schema.at(key), isReal, counts);
    if (isReal(schema, key)) return value;
    count(counts, "nullArguments");
    return undefined;
  });
}

type NullTest = (holder: Place, key: string) => boolean;

/** In JSON a null was most likely written, so it stays unless the schema lists the properties without it. */
const isRealInJson: NullTest = (holder, key) => holder.has(key) || !holder.listsAllProperties;

/** In a struct, every argument that a call left out is null. So one is real only where the schema lets it be null. */
function isRealInStruct(holder: Place, key: string): boolean {
  const { types } = holder.at(key);
  return holder.has(key) && (!types.length || types.includes("null") || holder.requires(key));
}

/** Undefined if no tool has this name. */
function parametersOf(tools: unknown, name: unknown): unknown {
  const tool = Array.isArray(tools) ? tools.map(functionOf).find((one) => one.name === name) : undefined;
  return tool && (tool.parameters ?? tool.input_schema ?? { properties: {} });
}

/** A row of Parquet or Arrow, whose reader has left out every null of a struct but those among a call's arguments. */
export function withoutStructNulls(row: Fields, counts: Counts): Fields {
  let tools: unknown;
  const visit = (value: unknown): unknown => {
    if (Array.isArray(value)) return editItems(value, visit);
    return editFields(value, (field, key) => {
      if (typeof field !== "object") return field;
      if (!holdsArguments(key, Object.keys(viewOf(value)))) return visit(field);
      tools ??= parseIfText(row.tools ?? row.functions, "tools");
      return unpaddedArguments(field, new Place(parametersOf(tools, viewOf(value).name)), isRealInStruct, counts);
    });
  };
  return mayBePadded(row) ? (visit(row) as Fields) : row;
}

/** Takes a call, its `function`, or a part of a message, which may be Anthropic's block for a call. */
function unpaddedCall(call: unknown, tools: unknown, counts: Counts): unknown {
  return editFields(call, (value, key) => {
    if (key === "function" && value) return unpaddedCall(value, tools, counts);
    const parameters = value && (key === "arguments" || key === "input") && parametersOf(tools, viewOf(call).name);
    return parameters ? unpaddedArguments(value, new Place(parameters), isRealInJson, counts) : (value ?? undefined);
  });
}

/** Templates ask whether a call or a part has a field, and so take a null for a value. `apply` drops a message's own. */
function unpaddedMessage(message: Message, tools: unknown, counts: Counts): Message {
  return editFields(message, (value, key) => {
    if (!Array.isArray(value)) return value;
    if (key === "tool_calls")
      return value.length ? editItems(value, (call) => unpaddedCall(call, tools, counts)) : undefined;
    // A tool's result may be a list of any data.
    if (key !== "content" || (message.role === "tool" && !value.every((part) => viewOf(part).type === "text")))
      return value;
    return editItems(value, (part) => unpaddedCall(part, tools, counts));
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
  const messages = editItems(request.messages, (message) => unpaddedMessage(message, tools, counts));
  if (tools !== request.tools) return { ...request, tools, messages };
  return messages === request.messages ? request : { ...request, messages };
}
