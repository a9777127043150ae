// --map: a chat from columns that each hold one message, and new names for other columns.
import { expectList, expectText, type Located, systemMessages } from "../../chat/model/expect.ts";
import { FIELD_PATH, REASONING_FIELDS } from "../../chat/model/read.ts";
import { usualRole } from "../../chat/model/roles.ts";
import { stringifyJson } from "../../runtime/json/dump.ts";
import { type Fields, viewOf } from "../../runtime/values/fields.ts";
import { isNumber } from "../../runtime/values/kinds.ts";
import type { RowOptions } from "../options.ts";

export type Row = Fields;
type Pairs = NonNullable<RowOptions["map"]>;

export const CHAT_COLUMNS = ["messages", "conversations", "conversation"];
const LISTED_COLUMNS = 12;
const SPEAKERS = ["user", "assistant"];

const isInChat = ([, target]: Pairs[0]): boolean => SPEAKERS.includes(target) || REASONING_FIELDS.includes(target);

export function describeColumns(row: Row): string {
  const names = Object.keys(row).filter((name) => row[name] !== null);
  const listed = names.slice(0, LISTED_COLUMNS).map((name) => JSON.stringify(name));
  return `It has ${listed.join(", ") || "no values"}`;
}

/** The answer to a sum is often a number. */
function textOf(value: unknown, column: string): string {
  return isNumber(value) ? stringifyJson(value, false) : expectText(value ?? "", column);
}

/** Columns that follow each other in one role are joined as Alpaca's are. Reasoning goes with the answer after it, or else the last. */
function messagesOf(row: Fields, pairs: Pairs): Located[] {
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
    const pathOf = (field?: unknown): string[] => [field === "reasoning_content" ? thoughts[0] : columns[0]];
    return { role, content, ...(reasoning_content && { reasoning_content }), [FIELD_PATH]: pathOf };
  });
}

/** Gives the reasoning to the last answer of a row that holds its chat or its answer in other columns. */
function withReasoning(row: Row, reasoning_content: string): Row {
  const name = [...CHAT_COLUMNS, "completion"].findLast((column) => row[column] != null);
  if (!name) throw new Error("--map makes a column reasoning, but no column the assistant's");
  const isText = name === "completion" && typeof row[name] === "string";
  const turns = (isText ? [{ role: "assistant", content: row[name] }] : expectList(row[name], name)).map(viewOf);
  const last = turns.findLastIndex(({ role, from }) => usualRole(`${role ?? from}`) === "assistant");
  if (last < 0) throw new Error(`--map makes a column reasoning, but ${name} has no answer`);
  return reasoning_content ? { ...row, [name]: turns.with(last, { ...turns[last], reasoning_content }) } : row;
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
  if (!inChat.some(([, target]) => SPEAKERS.includes(target)))
    return withReasoning(
      mapped,
      inChat
        .map(([column]) => textOf(row[column], column))
        .join("\n")
        .trim(),
    );
  const { system, ...others } = mapped;
  return { ...others, messages: [...systemMessages(system), ...messagesOf(row, inChat)] };
}
