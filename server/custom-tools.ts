// OpenAI's custom tools take free text. Templates know only functions, so each is a function with one string argument.
import type { ToolCall } from "../chat/index.ts";
import { argumentsText } from "../chat/model/calls.ts";
import type { DetailedReplyEvent } from "../inference/model/model.ts";
import { attempt } from "../runtime/attempt.ts";
import { viewOf } from "../runtime/values/fields.ts";
import { isDict } from "../runtime/values/kinds.ts";
import { badField } from "./api-error.ts";
import type { Body } from "./body.ts";

export function readText(fields: unknown, name: string, path: string, ifAbsent?: string): string {
  const value = viewOf(fields)[name] ?? ifAbsent;
  return typeof value === "string" ? value : badField(`${path}.${name}`, "must be a string");
}

/** A chat has the grammar under `format.grammar`, and the Responses API in `format` itself. */
function readGrammar(format: unknown, path: string): { syntax?: "lark" | "regex"; definition?: string } {
  const { type, grammar = format } = viewOf(format);
  if (format == null || type === "text") return {};
  const { syntax, definition } = viewOf(grammar);
  if (type === "grammar" && (syntax === "lark" || syntax === "regex") && typeof definition === "string")
    return { syntax, definition };
  return badField(path, 'must be { type: "text" }, or a grammar with a definition and the syntax "lark" or "regex"');
}

export function functionOfCustom(tool: unknown, path: string): Body {
  const { syntax, definition } = readGrammar(viewOf(tool).format, `${path}.format`);
  const rule =
    syntax && ` It must match this ${syntax === "lark" ? "Lark grammar" : "regular expression"}:\n${definition}`;
  const usage = `Give the whole text as the argument \`input\`.${rule ?? ""}`;
  const input = { type: "string", ...(syntax === "regex" && { pattern: `^(?:${definition})$` }) };
  return {
    name: readText(tool, "name", path),
    description: [readText(tool, "description", path, ""), usage].filter(Boolean).join("\n\n"),
    parameters: { type: "object", properties: { input }, required: ["input"], additionalProperties: false },
  };
}

/** A model that no grammar holds may misname the argument. Any other arguments are given as it wrote them. */
export function inputOf(call: ToolCall): string {
  const values = viewOf(call.function.arguments);
  const [only, ...others] = Object.values(values);
  return typeof only === "string" && !others.length ? only : argumentsText(call);
}

const OPENING = /^\s*\{\s*"input"\s*:\s*"/;
const LONGEST_OPENING = 64;
/** Whole characters and escapes. Half of a surrogate pair waits for the other. */
const CHARACTERS = /^(?:[^"\\]+|\\[^u]|\\ud[89ab]\w\w\\u\w{4}|\\u(?!d[89ab])\w{4})*/i;

/** Gives a custom tool's text, without JSON's escapes, as the pieces of its call's arguments come. */
export class InputDecoder {
  private pending = "";
  private isInString = false;

  push(piece: string): string {
    this.pending += piece;
    if (!this.isInString) {
      const opening = OPENING.exec(this.pending.slice(0, LONGEST_OPENING));
      if (!opening) return "";
      this.isInString = true;
      this.pending = this.pending.slice(opening[0].length);
    }
    const [escaped] = CHARACTERS.exec(this.pending) as RegExpExecArray;
    const text = attempt(() => JSON.parse(`"${escaped}"`));
    if (typeof text !== "string") return "";
    this.pending = this.pending.slice(escaped.length);
    return text;
  }
}

/** The Messages API's functions may have this type too, but have no such field. */
const isCustom = (value: unknown): boolean => viewOf(value).type === "custom" && isDict(viewOf(value).custom);

function asFunction(value: unknown, convert: (custom: Readonly<Body>) => Body): unknown {
  if (!isCustom(value)) return value;
  const { custom, ...rest } = viewOf(value);
  return { ...rest, type: "function", function: convert(viewOf(custom)) };
}

function chatChoice(choice: unknown): unknown {
  const allowed = viewOf(viewOf(choice).allowed_tools);
  const named = (one: unknown): unknown => asFunction(one, ({ name }) => ({ name }));
  if (!Array.isArray(allowed.tools)) return named(choice);
  return { ...viewOf(choice), allowed_tools: { ...allowed, tools: allowed.tools.map(named) } };
}

function chatMessage(message: unknown, index: number): unknown {
  const { tool_calls: given } = viewOf(message);
  if (!Array.isArray(given) || !given.some(isCustom)) return message;
  const calls = given.map((call, place) =>
    asFunction(call, (custom) => {
      const path = `messages[${index}].tool_calls[${place}].custom`;
      return { name: readText(custom, "name", path), arguments: { input: readText(custom, "input", path) } };
    }),
  );
  return { ...viewOf(message), tool_calls: calls };
}

/** A chat's body, with functions in the place of its custom tools and of the calls to them. */
export function withoutCustomTools(body: Body): Body {
  const { tools, messages, tool_choice: choice } = body;
  const chatTool = (tool: unknown, index: number): unknown =>
    asFunction(tool, (custom) => functionOfCustom(custom, `tools[${index}].custom`));
  return {
    ...body,
    ...(Array.isArray(tools) && { tools: tools.map(chatTool) }),
    ...(Array.isArray(messages) && { messages: messages.map(chatMessage) }),
    ...(choice != null && { tool_choice: chatChoice(choice) }),
  };
}

/** Gives what an event adds to a call of one choice, if anything. */
export type PieceWriter = (event: DetailedReplyEvent) => object | undefined;

/** Writes a chat's calls. A call to a custom tool is streamed in one piece, once it is whole. */
export class ChatCalls {
  private readonly customNames: Set<unknown>;

  constructor({ tools }: Body) {
    const custom = Array.isArray(tools) ? tools.filter(isCustom) : [];
    this.customNames = new Set(custom.map((tool) => viewOf(viewOf(tool).custom).name));
  }

  whole(call: ToolCall): object {
    const [id, name] = [call.id, call.function.name];
    if (this.customNames.has(name)) return { id, type: "custom", custom: { name, input: inputOf(call) } };
    return { id, type: "function", function: { name, arguments: argumentsText(call) } };
  }

  pieces(): PieceWriter {
    /** The ids of the open calls to custom tools, by the index of their pieces. */
    const held = new Map<number, string>();
    return (event) => {
      if (event.type === "tool_call_start") {
        const { index, id, name } = event;
        if (!this.customNames.has(name)) return { index, id, type: "function", function: { name, arguments: "" } };
        held.set(index, id);
      } else if (event.type === "tool_call_arguments" && !held.has(event.index)) {
        return { index: event.index, function: { arguments: event.text } };
      } else if (event.type === "tool_call") {
        for (const [index, id] of held) {
          if (id === event.call.id && held.delete(index)) return { index, ...this.whole(event.call) };
        }
      }
      return undefined;
    };
  }
}
