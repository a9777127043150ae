// Reads a row's columns into a typed chat. Past this folder, nothing looks at a row's raw fields.
import type { Grammar } from "../../chat/formats/grammar.ts";
import { readChat as readRendered } from "../../chat/formats/read.ts";
import { type Chat, isInstruction } from "../../chat/model/chat.ts";
import {
  expectList,
  expectObject,
  expectText,
  type Located,
  mustBe,
  parseIfText,
  systemMessages,
  textMessage,
} from "../../chat/model/expect.ts";
import { fromAlpaca, fromTranscript, isTranscript } from "../../chat/model/plain-texts.ts";
import { FIELD_PATH, REASONING_FIELDS, readChat, readMessages, weightOf } from "../../chat/model/read.ts";
import { fromShareGpt, isShareGpt, shareGptTools } from "../../chat/model/sharegpt.ts";
import { readThinking, THINKING_NAMES } from "../../chat/model/thinking.ts";
import { readsVariable } from "../../chat/probe/prober.ts";
import type { Request } from "../../runtime/chat/request.ts";
import { definitionOf, type Template } from "../../runtime/chat/template.ts";
import { stringifyJson } from "../../runtime/json/dump.ts";
import { type Fields, viewOf } from "../../runtime/values/fields.ts";
import { isDict } from "../../runtime/values/kinds.ts";
import type { Path } from "../../runtime/values/origin.ts";
import { type Counts, count } from "../counts.ts";
import { controlModeOf, type RowOptions } from "../options.ts";
import { CHAT_COLUMNS, describeColumns, type Row } from "./columns.ts";
import { withoutPadding } from "./padding.ts";

/** A chat that a row holds. */
export interface RowChat {
  chat: Chat;
  /** Only under `asIs`: what Python is given. It has a message for each of the chat's. */
  given?: Request;
  /** Only under `asIs`: whether the row could not be read whole. The chat then tells only the roles and weights. */
  isLossy?: boolean;
}

/** What it takes to read one row. */
export interface Reading {
  row: Row;
  options: RowOptions;
  /** Without one, every column is a variable. */
  template?: Template;
  /** Of the format that the row's text is rendered in, if it is. */
  grammar?: Grammar;
}

/** The columns that bear on a prompt whether or not the template reads them. */
const SETTINGS = new Set([
  ...["tools", "functions", "documents", "system", "add_generation_prompt", "continue_final_message"],
  ...["tool_choice", "function_call", "response_format", ...THINKING_NAMES],
]);
const MEDIA_COLUMN = /^(image|video|audio)(_url|_path|_bytes)?s?$/i;
/** Turns stored as JSON in a string, as in CSV. Any other string is what somebody said. */
const TURNS_AS_TEXT = /^\s*\[\s*\{\s*["'](role|content|from|value)["']\s*:/;

export const isPlain = (value: unknown): value is string =>
  typeof value === "string" && !TURNS_AS_TEXT.test(value) && !isTranscript(value);

/** A bare list is a row with only its chat. */
export function rowOf(value: unknown, column = "messages"): Row {
  return Array.isArray(value) ? { [column]: value } : expectObject(value, "A row");
}

function located(value: unknown, ...path: Path): Located {
  const name = path.length > 1 ? `${path[0]}[${path[1]}]` : `${path[0]}`;
  const turn = expectObject(value, name);
  // Many templates pass over a message with no role in silence.
  if (!isShareGpt(turn)) expectText(turn.role, `${name}.role`);
  return { [FIELD_PATH]: (...steps: Path) => [...path, ...steps], ...(turn as Located) };
}

/** The turns in a column. With a `role`, it may also hold one message, or a plain text of that speaker's. */
export function turnsIn({ row, options }: Reading, column: string, role?: "user" | "assistant"): Located[] {
  const value = row[column];
  if (isTranscript(value)) return fromTranscript(value, column, role === "user" || !!options.addGenerationPrompt);
  if (role && isPlain(value)) return [textMessage(role, isTranscript(row.prompt) ? value.trim() : value, column)];
  if (role && isDict(value)) return [located(value, column)];
  if (role && typeof value !== "string" && !Array.isArray(value)) mustBe("text or a list of messages", column, value);
  const turns = expectList(value, column) as Located[];
  if (!turns.length) throw new Error(`${column} is empty`);
  // These need no copy, as the reader gives them the right path by itself.
  if (column === "messages" && turns.every((turn) => typeof turn?.role === "string")) return turns;
  return turns.map((turn, index) => located(turn, column, index));
}

/** The tokenizer trusts a variable such as `bos_token`, as the caller's own. In a row it is data. */
function isForeignToken({ template, options }: Reading, name: string, value: unknown): boolean {
  if (!template || !name.endsWith("_token") || controlModeOf(options) === "parse") return false;
  return value !== definitionOf(template).specialTokens?.[name];
}

/** The request's keys but for its messages. The row's own values win over those of `--var`. */
function settingsOf(reading: Reading, counts: Counts): Fields {
  const { row, options, template } = reading;
  // TRL's column for a row's template variables.
  const extra = expectObject(
    parseIfText(row.chat_template_kwargs, "chat_template_kwargs") ?? {},
    "chat_template_kwargs",
  );
  const settings: Fields = { ...options.var };
  for (const source of [row, extra]) {
    for (const name in source) {
      const value = source[name];
      if (name === "messages" || (value === null && (!options.asIs || name in settings))) continue;
      if (isForeignToken(reading, name, value)) counts.ignoredTokenColumns = 1;
      else if (source === extra || !template || SETTINGS.has(name) || readsVariable(template, name))
        settings[name] = value;
    }
  }
  for (const name of ["tools", "functions", "documents"]) {
    const isJson = name !== "functions" || (!options.asIs && /^\s*\[/.test(`${settings[name]}`));
    if (typeof settings[name] === "string" && isJson) settings[name] = parseIfText(settings[name], name);
  }
  if (options.addGenerationPrompt) settings.add_generation_prompt = true;
  return settings;
}

/** A template would take any text in a column such as `thinking` for a switch that is on. */
function dropThoughtColumns({ row, options }: Reading, { variables }: Chat, counts: Counts): void {
  for (const name of REASONING_FIELDS) {
    const value = row[name];
    if (typeof value !== "string" || readThinking({ [name]: value })) continue;
    if (variables[name] === value) delete variables[name];
    if (options.var?.[name] !== undefined) variables[name] ??= options.var[name];
    if (value.trim() && !options.keep?.includes(name)) counts.unusedReasoning = 1;
  }
}

/** TRL keeps the pictures in a column, and marks the place of each with a part of a message. */
function refuseUnseenMedia({ row, template }: Reading, { messages }: Chat): void {
  for (const name in row) {
    if (!MEDIA_COLUMN.test(name) || (template && readsVariable(template, name))) continue;
    const held = [row[name]].flat().filter((one) => one && one !== "[]").length;
    const places = messages.flatMap(({ parts }) => parts.filter(({ type }) => type === "media")).length;
    if (held > places)
      throw new Error(
        `The model would never see what the column ${name} holds, as the messages lack a part such as {"type": "image"} for each. If it needn't, add --map ${name}=unused`,
      );
  }
}

function typedChat(reading: Reading, request: Request, counts: Counts): Chat {
  const chat = readChat(withoutPadding(request, counts));
  const [first] = chat.messages;
  const { system } = reading.row;
  if (system && isInstruction(first)) {
    if (first.path[0] !== "system" && system !== first.fields.content) count(counts, "replacedSystem");
    delete chat.variables.system;
  } else if (typeof system === "string" && system && reading.template && !readsVariable(reading.template, "system")) {
    chat.messages.unshift(...readMessages(systemMessages(system)));
    delete chat.variables.system;
  }
  if (typeof system !== "string" && !Array.isArray(system ?? [])) mustBe("text", "system", system);
  dropThoughtColumns(reading, chat, counts);
  refuseUnseenMedia(reading, chat);
  return chat;
}

/** Python renders some rows that can't be read, and makes no messages of Anthropic's results. */
function asGiven(reading: Reading, given: Request, counts: Counts): RowChat {
  const own: Counts = {};
  try {
    const chat = typedChat(reading, given, own);
    for (const name of ["replacedSystem", "unusedReasoning"] as const) count(counts, name, own[name] ?? 0);
    if (chat.messages.length === given.messages.length) return { chat, given };
  } catch {}
  const messages = given.messages.map((message) => {
    const fields = viewOf(message) as Located;
    const content = stringifyJson(message, false);
    return { role: fields.role, weight: weightOf(fields), content, [FIELD_PATH]: fields[FIELD_PATH] };
  });
  const { add_generation_prompt, continue_final_message } = given;
  return { chat: readChat({ messages, add_generation_prompt, continue_final_message }), given, isLossy: true };
}

/** The chat of these turns, with the row's other columns. The row itself is left as it is, for its kept columns. */
export function chatOf(reading: Reading, turns: Located[], counts: Counts, overrides?: Fields): RowChat {
  const request = Object.assign(settingsOf(reading, counts), overrides, { messages: turns }) as Request;
  if (turns.some(isShareGpt)) {
    const messages = fromShareGpt(turns);
    request.messages = messages[0].role === "system" ? messages : [...systemMessages(request.system), ...messages];
    request.tools = shareGptTools(request.tools) as object[];
  }
  if ((request.messages[0] as Located)[FIELD_PATH]?.()[0] === "system" || isShareGpt(turns[0])) delete request.system;
  return reading.options.asIs ? asGiven(reading, request, counts) : { chat: typedChat(reading, request, counts) };
}

export const chatColumnOf = ({ row, options }: Reading): string | undefined =>
  options.column ?? CHAT_COLUMNS.find((name) => row[name] != null);

/** Reads a row that is one chat. */
export function readRowChat(reading: Reading, counts: Counts): RowChat {
  const { row, options, grammar } = reading;
  const column = grammar ? (options.column ?? "text") : chatColumnOf(reading);
  if (column === undefined && row.instruction != null) {
    const isAwaited = options.addGenerationPrompt || row.add_generation_prompt;
    if (!isAwaited) expectText(row.output, "output");
    return chatOf(reading, fromAlpaca(row), counts);
  }
  if (column === undefined && isTranscript(row.text)) return chatOf(reading, turnsIn(reading, "text"), counts);
  if (column === undefined || !Object.hasOwn(row, column)) throw new Error(describeMissingChat(row, column));
  if (!grammar) return chatOf(reading, turnsIn(reading, column), counts);
  const request = readRendered(expectText(row[column], column), grammar, `The ${column}`);
  return chatOf(reading, [...request.messages], counts, request);
}

function describeMissingChat(row: Row, column?: string): string {
  if (row.role != null || row.from != null) return 'This is one message. A row is a whole chat: {"messages": [...]}';
  const has = describeColumns(row);
  if (column !== undefined) return `The row has no column ${JSON.stringify(column)}. ${has}.`;
  const remedy =
    typeof row.text === "string"
      ? "To read rendered text, name its format with --from"
      : "Name the chat's column with --column, or each speaker's with --map NAME=user,NAME=assistant";
  return `The row has no "messages", "conversations", "instruction" or "prompt". ${has}. ${remedy}.`;
}
