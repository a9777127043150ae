// A prompt with its answers: from rows that hold them apart, as TRL's and LLaMA-Factory's do, or cut from a chat.
import { isDeepStrictEqual } from "node:util";
import type { ChatMessage } from "../../chat/model/chat.ts";
import type { Located } from "../../chat/model/expect.ts";
import { fromAlpaca } from "../../chat/model/plain-texts.ts";
import { usualRole } from "../../chat/model/roles.ts";
import { writeMessage } from "../../chat/model/write.ts";
import { commonLength } from "../../runtime/common-length.ts";
import { isNumber } from "../../runtime/values/kinds.ts";
import { type Counts, count, countingOnce } from "../counts.ts";
import type { Row } from "./columns.ts";
import { chatColumnOf, chatOf, isPlain, type Reading, type RowChat, turnsIn } from "./read.ts";

export interface Exchange {
  /** What `generate` would be given. */
  prompt: RowChat;
  /** None for a row that is only a prompt. */
  answers: Answer[];
  /** Whether the answer is desirable, in rows for KTO. */
  label?: boolean;
  /** Whether `--turns` cut it from a chat. */
  isTurn?: boolean;
}

/** Its chat has the prompt's messages, and then its own. */
export interface Answer extends RowChat {
  column: "completion" | "chosen" | "rejected";
}

const ANSWER_COLUMNS = ["completion", "chosen", "rejected"];
/** Beside a prompt, such a column is an answer under another name. `answer` is often the truth that a reward checks. */
const MISNAMED_ANSWERS = ["response", "output", "reply"];
const LABELS = new Map(Object.entries({ true: true, false: false, 1: true, 0: false }));

const isAnswer = (message?: ChatMessage): boolean => message?.role === "assistant";
const speakerOf = ({ role, from }: Located): string | undefined =>
  from === "function_call" ? "assistant" : usualRole(`${role ?? from}`);

/** The first `end` messages. */
function cut<T extends RowChat>(whole: T, end: number, addsGenerationPrompt: boolean): T {
  const { chat, given } = whole;
  return {
    ...whole,
    chat: { ...chat, messages: chat.messages.slice(0, end), addsGenerationPrompt },
    given: given && { ...given, messages: given.messages.slice(0, end), add_generation_prompt: addsGenerationPrompt },
  };
}

/** The answers all start with the prompt, which has `length` messages. */
function exchangeOf(answers: Answer[], length: number): Exchange {
  if (!length) throw new Error("The row has no prompt, and its answers don't start with the same message");
  const stray = answers.find(({ chat }) => !isAnswer(chat.messages[length]));
  if (stray) throw new Error(`${stray.column} must start with the assistant's turn`);
  return { prompt: cut(answers[0], length, true), answers };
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

/** How many messages two whole chats share, short of the last of either. */
function sharedLength([first, second]: ChatMessage[][]): number {
  const most = Math.min(first.length, second.length) - 1;
  let length = 0;
  while (length < most && isDeepStrictEqual(writeMessage(first[length]), writeMessage(second[length]))) length++;
  return length;
}

function labelOf(value: unknown): boolean {
  const label = LABELS.get(isNumber(value) || typeof value !== "object" ? String(value).toLowerCase() : "");
  if (label !== undefined) return label;
  throw new Error("label must be true or false. If it isn't KTO's, rename it, as with --map label=topic");
}

function pairUp(reading: Reading, prompt: Located[] | undefined, counts: Counts): Exchange {
  const { completion, chosen, rejected, label } = reading.row;
  const isPair = chosen != null || rejected != null;
  if (isPair && completion != null) count(counts, "unusedAnswers");
  const columns: Answer["column"][] = isPair ? ["chosen", "rejected"] : ["completion"];
  const turns = columns.map((column) => turnsIn(reading, column, "assistant"));
  const areWhole = !prompt || (isPair && turns.every(([first]) => speakerOf(first) !== "assistant"));
  const answers = countingOnce(counts, columns, (column, own, at) => ({
    column,
    ...chatOf(reading, areWhole ? turns[at] : [...prompt, ...turns[at]], own, { add_generation_prompt: false }),
  }));
  const chats = answers.map(({ chat }) => chat.messages);
  if (areWhole) {
    const said = new Set(turns[0].map(({ content, value }) => JSON.stringify(content ?? value)));
    if (prompt?.some(({ content, value }) => !said.has(JSON.stringify(content ?? value))))
      count(counts, "unusedPrompts");
    return exchangeOf(answers, sharedLength(chats));
  }
  const exchange = exchangeOf(
    answers,
    chats[0].findIndex(({ path }) => path[0] === columns[0]),
  );
  return isPair || label == null ? exchange : { ...exchange, label: labelOf(label) };
}

/** As in `generate`, a prompt that ends with the assistant's message asks for more of it. */
function promptOnly(reading: Reading, counts: Counts): Exchange {
  const { row, options } = reading;
  const misnamed = MISNAMED_ANSWERS.find((name) => row[name] != null && !options.keep?.includes(name));
  if (misnamed)
    throw new Error(`The row has a prompt and no completion. Add --map ${misnamed}=completion, or --keep ${misnamed}`);
  const turns = turnsIn(reading, "prompt", "user");
  const continues = !options.addGenerationPrompt && speakerOf(turns[turns.length - 1]) === "assistant";
  count(counts, "lonePrompts");
  const settings = { add_generation_prompt: !continues, continue_final_message: continues };
  return { prompt: chatOf(reading, turns, counts, settings), answers: [] };
}

/** Undefined for a row that is one chat, or that the flags ask to be read as one. */
export function readExchange(reading: Reading, counts: Counts): Exchange | undefined {
  const { row, options } = reading;
  const { prompt, completion, chosen, rejected } = row;
  const hasAnswer = completion != null || chosen != null || rejected != null;
  const column = chatColumnOf(reading);
  if (column === undefined && row.instruction == null) {
    if (prompt != null)
      return hasAnswer ? pairUp(reading, turnsIn(reading, "prompt", "user"), counts) : promptOnly(reading, counts);
    if (isPlain(chosen) && isPlain(rejected))
      return readExchange({ ...reading, row: { ...row, ...splitPlainPair(chosen, rejected) } }, counts);
    return chosen == null && rejected == null ? undefined : pairUp(reading, undefined, counts);
  }

  const holdsAnswer = (name?: string): boolean => ANSWER_COLUMNS.includes(name as string);
  if (!hasAnswer || holdsAnswer(column) || options.addGenerationPrompt || options.keep?.some(holdsAnswer))
    return undefined;
  if (column !== undefined && row[column] == null) return undefined;
  const turns = column === undefined ? fromAlpaca(row) : turnsIn(reading, column, "user");
  if (speakerOf(turns[turns.length - 1]) !== "assistant") return pairUp(reading, turns, counts);
  count(counts, "unusedAnswers");
  return undefined;
}

/** The chat, cut after each turn that is to be trained. Messages that the assistant writes in a row are one turn. */
export function* turnsOf(whole: RowChat, which: "last" | "each", counts: Counts): Generator<Exchange> {
  const { messages } = whole.chat;
  const runs: [start: number, end: number][] = [];
  for (const [index, message] of messages.entries()) {
    if (!isAnswer(message) || !message.weight) continue;
    const last = runs.at(-1);
    if (last?.[1] === index) last[1]++;
    else runs.push([index, index + 1]);
  }
  // A greeting answers no prompt.
  const turns = runs.filter(([start]) => start > 0);
  const last = turns.at(-1);
  if (!last) throw new Error(`--turns ${which} finds no answer to train on: the chat has none, or all have weight 0`);
  count(counts, "trailingMessages", messages.length - last[1]);
  for (const [start, end] of which === "last" ? [last] : turns)
    yield { ...exchangeOf([{ ...cut(whole, end, false), column: "completion" }], start), isTurn: true };
}
