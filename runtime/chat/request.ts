// biome-ignore-all lint/suspicious/noExplicitAny: with `unknown`, callers' own interfaces would not be assignable
// Templates take shapes of their own, so the usual fields are named for editors to suggest, and none is enforced.
import { TemplateError } from "../errors.ts";

/** One turn of a chat. Templates read whatever other fields they know. */
export interface Message {
  /** Usually "system", "developer", "user", "assistant" or "tool". */
  role: string;
  /** A string, or a list of parts such as `{ type: "text", text }`. */
  content?: any;
  /** The speaker, or the tool that gave this result. */
  name?: any;
  /** What an assistant thought before it answered. */
  reasoning_content?: any;
  /** An assistant's calls, each `{ id, type: "function", function: { name, arguments } }`. */
  tool_calls?: any;
  /** The id of the call that a "tool" message answers. */
  tool_call_id?: any;
  [field: string]: any;
}

interface ContentPart {
  /** "text", or a kind that the template shows, such as "image_url". */
  type: string;
  text?: string;
  image_url?: { url: string };
}

interface PastCall {
  id?: string;
  /** "function". */
  type?: string;
  /** `arguments` is an object, or the JSON text of one. */
  function: { name: string; arguments: object | string };
}

/** A message in OpenAI's shape. */
interface UsualMessage extends Message {
  content?: string | readonly ContentPart[] | null;
  tool_calls?: readonly PastCall[] | null;
}

/** A tool in OpenAI's shape. */
interface UsualTool {
  /** "function". */
  type: string;
  function: {
    name: string;
    description?: string;
    /** The JSON Schema of the arguments. */
    parameters?: object;
    /** Makes it an error if some of that schema can't be enforced. */
    strict?: boolean | null;
  };
}

/** The keyword arguments of Python's `apply_chat_template`. Any other key is a template variable. */
export interface Request {
  messages: readonly (Message | UsualMessage)[];
  tools?: readonly (UsualTool | object)[] | null;
  documents?: readonly object[] | null;
  /** Ends with the header of an assistant's turn. */
  add_generation_prompt?: boolean;
  /** `true` continues the last message's content; a string names another of its fields. */
  continue_final_message?: boolean | string;
  /** Whether to reason before answering, for the templates that read it. */
  enable_thinking?: any;
  /** Such as "low" or "high", for the templates that read it. */
  reasoning_effort?: any;
  /** `generate` reads it as the option `toolChoice`. */
  tool_choice?: any;
  /** `generate` reads it as the option `responseFormat`. */
  response_format?: any;
  /** `generate` reads it as the option `maxNewTokens`. */
  max_tokens?: any;
  [variable: string]: any;
}

export function badRequest(reason: string): never {
  throw new TemplateError("request", reason);
}
