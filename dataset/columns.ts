// --map: a chat from columns that each hold one message, and new names for other columns.
import { REASONING_FIELDS } from "../chat/model/read.ts";
import type { Message } from "../runtime/chat/request.ts";
import { stringifyJson } from "../runtime/json/dump.ts";
import type { Fields } from "../runtime/values/fields.ts";
import { isNumber } from "../runtime/values/kinds.ts";
import { describeColumns, expectText, systemMessages } from "./fields.ts";
import type { RowOptions } from "./options.ts";

type Pairs = NonNullable<RowOptions["map"]>;

const SPEAKERS = ["user", "assistant"];

const isInChat = ([, target]: Pairs[0]): boolean => SPEAKERS.includes(target) || REASONING_FIELDS.includes(target);

/** The answer to a sum is often a number. */
function textOf(value: unknown, column: string): string {
  return isNumber(value) ? stringifyJson(value, false) : expectText(value ?? "", column);
}

/** Columns that follow each other in one role are joined as Alpaca's are. Reasoning goes with the answer after it, or else the last. */
function messagesOf(row: Fields, pairs: Pairs): Message[] {
  const turns: { role: string; columns: string[]; thoughts: string[] }[] = [];
  const thoughts: string[] = [];
  for (const [column, role] of pairs) {
    if (!SPEAKERS.includes(role)) thoughts.push(column);
    else if (turns.at(-1)?.role === role) turns.at(-1)?.columns.push(column);
    else turns.push({ role, columns: [column], thoughts: [] });
    if (role === "assistant") turns.at(-1)?.thoughts.push(...thoughts.splice(0));
  }
  if (turns.length === 2 && turns[0].role === "assistant") turns.reverse();
  const lastAnswer = turns.findLast(({ role }) => role === "assistant");
  if (thoughts.length && !lastAnswer)
    throw new Error(`--map makes ${thoughts[0]} reasoning, but no column the assistant's`);
  lastAnswer?.thoughts.push(...thoughts);
  const join = (columns: string[]): string =>
    columns
      .map((column) => textOf(row[column], column))
      .filter(Boolean)
      .join("\n");
  return turns.map(({ role, columns, thoughts }) => {
    const [content, reasoning_content] = [join(columns), join(thoughts)];
    if (!content) throw new Error(`${columns.join(" and ")} must hold the ${role}'s text, but there is none`);
    return reasoning_content ? { role, content, reasoning_content } : { role, content };
  });
}

/** A column that is mapped is gone under its old name. */
export function mapColumns(row: Fields, pairs: RowOptions["map"]): Fields {
  if (!pairs?.length) return row;
  const mapped = { ...row };
  for (const [column] of pairs) delete mapped[column];
  // A misspelt column would otherwise be left out of every row in silence.
  const missing = pairs.find(([column]) => !Object.hasOwn(row, column));
  if (missing)
    throw new Error(`The row has no column ${JSON.stringify(missing[0])} for --map. ${describeColumns(row)}.`);
  for (const pair of pairs) if (!isInChat(pair)) mapped[pair[1]] = row[pair[0]];
  const inChat = pairs.filter(isInChat);
  if (!inChat.length) return mapped;
  const { system, ...others } = mapped;
  return { ...others, messages: [...systemMessages(system), ...messagesOf(row, inChat)] };
}
