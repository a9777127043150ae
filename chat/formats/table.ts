// A format's table of delimiters: as users write it, and checked with its defaults filled in.

import { suggestion } from "../../compiler/suggest.ts";
import { badRequest } from "../../runtime/chat/request.ts";

export const DEFAULT_TOKENS = { bos_token: "<s>", eos_token: "</s>" };

export type Piece = string | { token: keyof typeof DEFAULT_TOKENS };
export type Role = "system" | "user" | "assistant";

/** Plain text, or a list of texts and the model's special tokens, such as `[" ", { token: "eos_token" }]`. */
type Delimiter = Piece | readonly Piece[];

interface RoleDelimiters {
  start?: Delimiter;
  end?: Delimiter;
}

export interface Delimiters {
  /** Printed once, before everything. */
  start?: Delimiter;
  /** The `start` and `end` around a system message. Without this key, such a message is refused. */
  system?: RoleDelimiters;
  /** The `start` and `end` around a user's message. */
  user: RoleDelimiters;
  /** The `start` and `end` around an assistant's message. */
  assistant: RoleDelimiters;
  /** Printed between messages, and before the generation prompt. */
  separator?: Delimiter;
  /** Printed for `add_generation_prompt`. The default is the assistant's `start`. */
  generationPrompt?: Delimiter;
  /** The system message of a chat that starts with none. */
  defaultSystem?: string;
  /** Prints the system message inside the first user message. */
  systemInUser?: boolean;
  /** Refuses a chat in which the user and the assistant don't take turns. */
  alternate?: boolean;
  /** Strips the whitespace around each message. */
  trim?: boolean;
}

export interface Turn {
  start: Piece[];
  end: Piece[];
}

export interface Table {
  start: Piece[];
  system?: Turn;
  user: Turn;
  assistant: Turn;
  separator: Piece[];
  generationPrompt: Piece[];
  defaultSystem?: string;
  systemInUser: boolean;
  alternate: boolean;
  trim: boolean;
}

export const TABLE_KEYS: (keyof Delimiters)[] = [
  "start",
  "system",
  "user",
  "assistant",
  "separator",
  "generationPrompt",
  "defaultSystem",
  "systemInUser",
  "alternate",
  "trim",
];

function fieldsOf(value: unknown, name: string, keys: string[]): Record<string, unknown> {
  if (Object.prototype.toString.call(value) !== "[object Object]") {
    badRequest(`${name} must be an object. Its keys are ${keys.join(", ")}`);
  }
  const unknown = Object.keys(value as object).find((key) => !keys.includes(key));
  if (unknown === undefined) return value as Record<string, unknown>;
  const hint = suggestion(unknown, keys) || `. Its keys are ${keys.join(", ")}`;
  return badRequest(`${name} has an unknown key ${JSON.stringify(unknown)}${hint}`);
}

function isPiece(value: unknown): value is Piece {
  if (typeof value === "string") return true;
  const { token, ...others } = (value ?? {}) as { token?: unknown };
  return typeof token === "string" && Object.hasOwn(DEFAULT_TOKENS, token) && !Object.keys(others).length;
}

function piecesOf(value: unknown, name: string): Piece[] {
  const pieces: unknown[] = Array.isArray(value) ? [...value] : value === undefined ? [] : [value];
  if (pieces.every(isPiece)) return pieces.filter((piece) => piece !== "");
  return badRequest(`${name} must be a string, {"token": "bos_token"}, {"token": "eos_token"} or a list of those`);
}

/** Throws a TemplateError of kind "request" that starts with `label` and names the key at fault. */
export function checkTable(delimiters: unknown, label: string): Table {
  const given = fieldsOf(delimiters, `${label}: the table`, TABLE_KEYS);
  const delimiter = (key: keyof Delimiters): Piece[] => piecesOf(given[key], `${label}: ${key}`);
  function turn(role: Role): Turn {
    const name = `${label}: ${role}`;
    const { start, end } = fieldsOf(given[role], name, ["start", "end"]);
    return { start: piecesOf(start, `${name}.start`), end: piecesOf(end, `${name}.end`) };
  }
  function flag(key: keyof Delimiters): boolean {
    const { [key]: value = false } = given;
    return typeof value === "boolean" ? value : badRequest(`${label}: ${key} must be true or false`);
  }

  const { system, defaultSystem } = given;
  if (defaultSystem !== undefined && typeof defaultSystem !== "string") {
    badRequest(`${label}: defaultSystem must be a string`);
  }
  if (system === undefined && (defaultSystem !== undefined || flag("systemInUser"))) {
    badRequest(`${label}: defaultSystem and systemInUser need the key "system"`);
  }
  return {
    start: delimiter("start"),
    system: system === undefined ? undefined : turn("system"),
    user: turn("user"),
    assistant: turn("assistant"),
    separator: delimiter("separator"),
    generationPrompt: given.generationPrompt === undefined ? turn("assistant").start : delimiter("generationPrompt"),
    defaultSystem,
    systemInUser: flag("systemInUser"),
    alternate: flag("alternate"),
    trim: flag("trim"),
  };
}

/** A delimiter's text where no special tokens are given. */
export function spelled(pieces: Piece[]): string {
  return pieces.map((piece) => (typeof piece === "string" ? piece : DEFAULT_TOKENS[piece.token])).join("");
}

/** A system message with no visible start would, later in a chat, read as part of the message before it. */
export function takesLateSystem({ system, systemInUser, alternate }: Table): boolean {
  return !systemInUser && !alternate && spelled(system?.start ?? []).trim() !== "";
}
