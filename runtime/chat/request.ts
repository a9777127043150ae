import { TemplateError } from "../errors.ts";

/** One turn of a chat. Templates read whatever other fields they know. */
export interface Message {
  role: string;
  // biome-ignore lint/suspicious/noExplicitAny: with `unknown`, callers' own interfaces would not be assignable
  [field: string]: any;
}

/** The keyword arguments of Python's `apply_chat_template`. Any other key is a template variable. */
export interface Request {
  messages: readonly Message[];
  tools?: readonly object[] | null;
  documents?: readonly object[] | null;
  add_generation_prompt?: boolean;
  /** `true` continues the last message's content; a string names another of its fields. */
  continue_final_message?: boolean | string;
  // biome-ignore lint/suspicious/noExplicitAny: as in Message
  [variable: string]: any;
}

export function badRequest(reason: string): never {
  throw new TemplateError("request", reason);
}
