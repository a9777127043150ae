// What a run changed in the rows that it wrote, or what they lack. A new count is one entry here.

/** For each count, the noun that it counts and the summary's line, in which # stands for both, as in "3 rows". */
export const COUNTS = {
  nullProperties: ["null", "Dropped # from the schemas of tools."],
  nullArguments: ["null argument", "Dropped # that the tool doesn't declare."],
  unusedReasoning: ["row", "Warning: left out a column of reasoning in #. To train on it, add --map COLUMN=reasoning."],
  unreadFields: ["row", "The template never reads some field of a message, such as its name, in #."],
  lonePrompts: ["row", "Found a prompt and no answer in #."],
  replacedSystem: ["row", "Left out the system column of # whose chat starts with a system message of its own."],
  ignoredTokenColumns: ["row", "Ignored columns such as bos_token in #, since they could hold control tokens."],
  escapedRows: ["row", "Escaped control tokens in the data of #. To keep them as tokens, add --control-tokens parse."],
  mendedRows: ["row", "Added or rewrote turns in # that the template refuses or cuts otherwise."],
  droppedReasoning: ["turn", "The template leaves out the reasoning of #."],
  earlierReasoning: ["turn", "To train on the reasoning of # before the last of a chat, add --turns each."],
  addedEnds: ["row", "Added the model's end token (eos_token) to #, as the template prints none after the last turn."],
  addedCallEnds: ["row", "Added the token that follows a call to #, as the model must stop at it."],
  unservedRows: [
    "row",
    "In #, the last turn starts otherwise than the prompt that is served. To train on that prompt, add --turns each.",
  ],
  trailingMessages: ["message", "Left out # after the last trained turn of a chat."],
  cutRows: ["row", "Cut # to --max-length."],
  cutEnds: ["row", "Warning: # lost the end token in the cut. To drop long rows, add --drop-long."],
  droppedLong: ["row", "Dropped # longer than --max-length."],
  missingEnds: [
    "row",
    "Warning: the last turn has no end token in #. Without --as-is, the model's is added: --special-tokens eos_token=TEXT names it.",
  ],
  ignoredWeights: ["row", "Warning: in #, a turn of weight 0 will be trained on. Add --mask, or --turns each."],
  shortenedPrompts: ["row", "Warning: in #, the prompt stops short, where it differs from the whole chat."],
  unusedAnswers: ["row", "Warning: left out completion, chosen or rejected in # with another answer. See --column."],
  unusedPrompts: ["row", "Warning: left out the prompt column in # whose chosen and rejected start with another."],
  lossyRows: ["row", "Warning: in #, the template drops or garbles a text, a call or a tool. Run without --as-is."],
} as const satisfies Record<string, readonly [noun: string, line: string]>;

/** The summary tells the last two in one line: the rows whose ids were compared with AutoTokenizer's, and those that differ. */
export type CountName = keyof typeof COUNTS | "comparedIds" | "otherAutoIds";
export type Counts = Partial<Record<CountName, number>>;

export function count(counts: Counts, name: CountName, amount = 1): void {
  if (amount) counts[name] = (counts[name] ?? 0) + amount;
}

export function addCounts(total: Counts, more: Counts): void {
  for (const name in more) count(total, name as CountName, more[name as CountName]);
}

/** Maps the answers of one row. They share the turns of their prompt, so each count is the most that any of them gives. */
export function countingOnce<T, R>(total: Counts, items: T[], work: (item: T, own: Counts, at: number) => R): R[] {
  const most: Counts = {};
  const results = items.map((item, at) => {
    const own: Counts = {};
    const result = work(item, own, at);
    for (const name of Object.keys(own) as CountName[]) most[name] = Math.max(most[name] ?? 0, own[name] ?? 0);
    return result;
  });
  addCounts(total, most);
  return results;
}
