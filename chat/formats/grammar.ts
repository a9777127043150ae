// A table as its reader sees it: the text that stands before, between and after the contents of messages.
import { DEFAULT_TOKENS, type Piece, type Role, spelled, type Table, type Turn, takesLateSystem } from "./table.ts";

export interface Grammar {
  openings: { to: Role; text: string }[];
  joints: { from: Role; to: Role; text: string }[];
  closings: { from: Role; text: string; prompts: boolean }[];
  /** The visible part of each delimiter. A content that holds one can't be told from a broken turn. */
  markers: string[];
  defaultSystem?: string;
}

const isBlank = ({ text }: { text: string }): boolean => !text.trim();

/** Whether a message of role `to` may follow one of role `from`, or with no `from` start a chat. */
function mayFollow(table: Table, from: Role | undefined, to: Role): boolean {
  if (to === "system") return !from || takesLateSystem(table);
  if (table.alternate) return (to === "assistant") === (from === "user");
  return !(table.systemInUser && from === "system" && to === "assistant");
}

/** Throws if no text of this format could be read with certainty. */
export function grammarOf(table: Table, name: string): Grammar {
  const { start, system, user, separator, generationPrompt, systemInUser, defaultSystem } = table;
  // Users write blank lines too, so a system message that only one sets off is read as part of theirs.
  if (system && systemInUser && !defaultSystem && !spelled(system.start) && spelled(system.end) === "\n\n")
    return grammarOf({ ...table, system: undefined, systemInUser: false }, name);
  const roles = (["system", "user", "assistant"] as const).filter((role) => table[role]);
  const turn = (role: Role): Turn => table[role] as Turn;
  const isInner = (role: Role): boolean => role === "system" && systemInUser;
  const textOf = (...delimiters: Piece[][]): string => spelled(delimiters.flat());
  const systemStart = spelled(system?.start ?? []);

  const openings = roles
    .filter((to) => mayFollow(table, undefined, to))
    .map((to) => ({ to, text: textOf(start, isInner(to) ? user.start : [], turn(to).start) }));
  const joints = roles.flatMap((from) =>
    roles
      .filter((to) => mayFollow(table, from, to))
      .map((to) => ({ from, to, text: textOf(turn(from).end, ...(isInner(from) ? [] : [separator, turn(to).start])) })),
  );
  const prompt = textOf(separator, generationPrompt);
  // Any text at all would pass for a lone system message with no start.
  const closings = roles
    .filter((from) => from !== "system" || (systemStart.trim() && !systemInUser))
    .flatMap((from) => [
      { from, text: textOf(turn(from).end), prompts: false },
      ...(prompt ? [{ from, text: textOf(turn(from).end) + prompt, prompts: true }] : []),
    ]);

  const bare = joints.find(({ text }) => !text);
  if (bare) throw new Error(`${name} can't be read back: it prints nothing between ${bare.from} and ${bare.to}`);
  if (systemInUser && table.trim && !/^\S/.test(systemStart)) {
    throw new Error(`${name} can't be read back: trimming leaves nothing certain to mark the system message`);
  }

  const delimiters = [start, separator, ...roles.flatMap((role) => [turn(role).start, turn(role).end])].map(spelled);
  // Where nothing marks an edge of the text, a token that a tokenizer added there would pass for content.
  if (openings.some(isBlank)) delimiters.push(DEFAULT_TOKENS.bos_token);
  if (closings.some(isBlank)) delimiters.push(DEFAULT_TOKENS.eos_token);
  const markers = [...new Set(delimiters.map((text) => text.trim()))].filter(Boolean);
  return { openings, joints, closings, markers, defaultSystem };
}
