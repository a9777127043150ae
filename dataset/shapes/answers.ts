// Reads the rows that hold their answers apart from their prompt: TRL's, and LLaMA-Factory's preferences.

import { isDeepStrictEqual } from "node:util";
import { isAssistant } from "../../chat/trace/trained.ts";
import type { Request } from "../../runtime/chat/request.ts";
import { commonLength } from "../../runtime/common-length.ts";
import type { Fields } from "../../runtime/values/fields.ts";
import { isDict, isNumber } from "../../runtime/values/kinds.ts";
import { type Counts, count } from "../counts.ts";
import { expectList, expectObject, mustBe } from "../fields.ts";
import type { RowOptions } from "../options.ts";
import { CHAT_COLUMNS, type Row, requestOf } from "../rows.ts";
import { type Answer, type Exchange, exchangeOf } from "./exchange.ts";

type Column = Answer["column"];

const ANSWER_COLUMNS = ["completion", "chosen", "rejected"];
const LABELS = new Map(Object.entries({ true: true, false: false, 1: true, 0: false }));
/** Turns stored as JSON in a string, as in CSV. Any other string is what somebody said. */
const TURNS_AS_TEXT = /^\s*\[\s*\{\s*["'](role|content|from|value)["']\s*:/;

const isPlain = (value: unknown): value is string => typeof value === "string" && !TURNS_AS_TEXT.test(value);

function turnsIn(value: unknown, name: string, role: string): Fields[] {
  if (isPlain(value)) return [{ role, content: value }];
  if (isDict(value)) return [expectObject(value, name)];
  if (typeof value !== "string" && !Array.isArray(value)) mustBe("text or a list of messages", name, value);
  const turns = expectList(value, name).map((turn, index) => expectObject(turn, `${name}[${index}]`));
  if (!turns.length) throw new Error(`${name} is empty`);
  return turns;
}

/** The request for these turns and the row's other columns. `name` is what errors call the turns. */
function chatOf(others: Row, name: string, turns: Fields[], options: RowOptions): Request {
  const inShareGpt = ({ role, content, ...rest }: Fields): Fields => ({ from: role, value: content, ...rest });
  const isShareGpt = turns.some(({ role, from }) => role == null && from != null);
  const row = { ...others, [name]: isShareGpt ? turns.map(inShareGpt) : turns };
  const { [name]: _, ...request } = requestOf(row, { ...options, column: name });
  return request as Request;
}

/** Two texts that start alike, parted before the first word in which they differ. */
function splitPlainPair(chosen: string, rejected: string): Row {
  let end = commonLength(chosen, rejected);
  while (end > 0 && !(/\s/.test(chosen[end] ?? "") && /\s/.test(rejected[end] ?? ""))) end--;
  if (!chosen.slice(0, end).trim())
    throw new Error(
      "The row has no prompt, and chosen and rejected don't start alike. Name one with --map NAME=prompt",
    );
  return { prompt: chosen.slice(0, end), chosen: chosen.slice(end), rejected: rejected.slice(end) };
}

/** For answers that are whole chats: the prompt is what they share, up to an assistant's turn. */
function withImplicitPrompt(chats: Answer[]): Exchange {
  const [first, ...others] = chats.map(({ request }) => request.messages);
  const isShared = (index: number): boolean =>
    others.every((messages) => index + 1 < messages.length && isDeepStrictEqual(messages[index], first[index]));
  let length = 0;
  while (length + 1 < first.length && isShared(length)) length++;
  return exchangeOf(chats, length);
}

function labelOf(value: unknown): boolean {
  const label = LABELS.get(isNumber(value) || typeof value !== "object" ? String(value).toLowerCase() : "");
  if (label !== undefined) return label;
  throw new Error("label must be true or false. If it isn't KTO's, rename it, as with --map label=topic");
}

function checked(exchange: Exchange): Exchange {
  const { length } = exchange.prompt.messages;
  if (!length) throw new Error("The row has no prompt, and its answers don't start with the same message");
  for (const { column, request } of exchange.answers) {
    if (!isAssistant(request.messages[length])) throw new Error(`${column} must start with the assistant's turn`);
  }
  return exchange;
}

/** `prompt` is the turns of the column `name`, if the row has one. */
function pairUp(row: Row, name: string, prompt: Fields[] | undefined, options: RowOptions, counts: Counts): Exchange {
  const { prompt: _, [name]: __, completion, chosen, rejected, label, ...others } = row;
  const isPair = chosen != null || rejected != null;
  if (isPair && completion != null) count(counts, "unusedAnswers");
  const columns: Column[] = isPair ? ["chosen", "rejected"] : ["completion"];
  const answers = columns.map((column) => turnsIn(row[column], column, "assistant"));
  const alone = columns.map((column, at) => ({ column, request: chatOf(others, column, answers[at], options) }));
  const isWhole = ({ request: { messages } }: Answer, at: number): boolean =>
    !isAssistant(messages.at(-answers[at].length));

  if (!prompt || (isPair && alone.every(isWhole))) {
    const exchange = withImplicitPrompt(alone);
    const said = new Set(exchange.prompt.messages.map(({ content }) => JSON.stringify(content)));
    if (prompt?.some(({ content, value }) => !said.has(JSON.stringify(content ?? value))))
      count(counts, "unusedPrompts");
    return checked(exchange);
  }
  const chats = columns.map((column, at) => ({
    column,
    request: chatOf(others, `(${name} + ${column})`, [...prompt, ...answers[at]], options),
  }));
  const exchange = checked(exchangeOf(chats, chats[0].request.messages.length - answers[0].length));
  return isPair || label == null ? exchange : { ...exchange, label: labelOf(label) };
}

/** Undefined for a row that is one chat, or that the flags ask to be read as one. */
export function exchangeIn(row: Row, options: RowOptions, counts: Counts): Exchange | undefined {
  const { prompt, completion, chosen, rejected } = row;
  if (completion == null && chosen == null && rejected == null) return undefined;
  const column = options.column ?? CHAT_COLUMNS.find((name) => row[name] != null);
  if (column === undefined && row.instruction == null) {
    if (prompt != null) return pairUp(row, "prompt", turnsIn(prompt, "prompt", "user"), options, counts);
    if (isPlain(chosen) && isPlain(rejected))
      return exchangeIn({ ...row, ...splitPlainPair(chosen, rejected) }, options, counts);
    return chosen == null && rejected == null ? undefined : pairUp(row, "prompt", undefined, options, counts);
  }

  const isAnswer = (name?: string): boolean => ANSWER_COLUMNS.includes(name as string);
  if (isAnswer(column) || options.addGenerationPrompt || options.keep?.some(isAnswer)) return undefined;
  if (column !== undefined && row[column] == null) return undefined;
  const isText = column !== undefined && column === options.column && isPlain(row[column]);
  const { messages } = isText ? { messages: [] } : requestOf(row, { ...options, addGenerationPrompt: true });
  if (isAssistant(messages.at(-1))) {
    count(counts, "unusedAnswers");
    return undefined;
  }
  // Alpaca's columns are all in its messages.
  if (column === undefined) return pairUp({ ...row, system: null }, "instruction", [...messages], options, counts);
  return pairUp(row, column, turnsIn(row[column], column, "user"), options, counts);
}
