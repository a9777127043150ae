// From a row, in any of the shapes that datasets come in, to a request.
import type { Grammar } from "../chat/formats/grammar.ts";
import { readChat } from "../chat/formats/read.ts";
import type { Message, Request } from "../runtime/chat/request.ts";
import type { Fields } from "../runtime/values/fields.ts";
import { fromAlpaca } from "./alpaca.ts";
import {
  describeColumns,
  expectList,
  expectObject,
  expectText,
  FIELD_NAME,
  type FieldName,
  parseIfText,
} from "./fields.ts";
import type { RowOptions } from "./options.ts";
import { fromShareGpt } from "./sharegpt.ts";

export type Row = Fields;

export const CHAT_COLUMNS = ["messages", "conversations", "conversation"];

/** A bare list is a row with only its chat. */
export function rowOf(value: unknown, column = "messages"): Row {
  return Array.isArray(value) ? { [column]: value } : expectObject(value, "A row");
}

/** The row itself is left as it is, for its kept columns. With a `grammar`, its chat is rendered text. */
export function requestOf(
  row: Row,
  options: Pick<RowOptions, "column" | "addGenerationPrompt">,
  grammar?: Grammar,
): Request {
  let variables = { ...row };
  // TRL's column for a row's template variables.
  const extra = parseIfText(row.chat_template_kwargs, "chat_template_kwargs");
  if (extra != null) variables = { ...row, ...expectObject(extra, "chat_template_kwargs") };
  for (const name of ["tools", "documents"]) {
    if (typeof variables[name] === "string") variables[name] = parseIfText(variables[name], name);
  }
  if (options.addGenerationPrompt) variables.add_generation_prompt = true;
  if (grammar) return { ...variables, ...readRendered(row, options.column ?? "text", grammar) };

  const column = options.column ?? CHAT_COLUMNS.find((name) => row[name] != null);
  if (column === undefined && row.instruction != null) return fromAlpaca(variables);
  if (column === undefined || !Object.hasOwn(row, column)) throw new Error(describeMissingChat(row, column));
  const turns = expectList(row[column], column);
  if (!turns.length) throw new Error(`${column} is empty`);
  const first = expectObject(turns[0], `${column}[0]`);
  if (first.role == null && first.from != null) return fromShareGpt(variables, turns, column);
  checkRoles(turns, column);
  variables.messages = turns;
  if (column === "messages") return variables as Request;
  const nameOf: FieldName = (index, field) => `${column}[${index}]${field}`;
  return Object.assign(variables as Request, { [FIELD_NAME]: nameOf });
}

function readRendered(row: Row, column: string, grammar: Grammar): Request {
  if (!Object.hasOwn(row, column)) throw new Error(describeMissingChat(row, column));
  return readChat(expectText(row[column], column), grammar, `The ${column}`);
}

/** Many templates pass over a message with no role in silence. */
function checkRoles(messages: unknown[], column: string): asserts messages is Message[] {
  messages.forEach((message, index) => {
    if (typeof Object(message).role === "string") return;
    expectText(expectObject(message, `${column}[${index}]`).role, `${column}[${index}].role`);
  });
}

function describeMissingChat(row: Row, column?: string): string {
  if (row.role != null || row.from != null) return 'This is one message. A row is a whole chat: {"messages": [...]}';
  const has = describeColumns(row);
  if (column !== undefined) return `The row has no column ${JSON.stringify(column)}. ${has}.`;
  const remedy =
    typeof row.text === "string"
      ? "To read rendered text, name its format with --from"
      : "Name the chat's column with --column, or each speaker's with --map NAME=user,NAME=assistant";
  return `The row has no "messages", "conversations" or "instruction". ${has}. ${remedy}.`;
}
