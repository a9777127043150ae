import { ROLES } from "../chat/model/roles.ts";
import type { Message, Request } from "../runtime/chat/request.ts";
import type { Fields } from "../runtime/values/fields.ts";
import {
  expectList,
  expectObject,
  expectText,
  FIELD_NAME,
  type FieldName,
  mustBe,
  parseIfText,
  systemMessages,
} from "./fields.ts";

interface ToolCall {
  id: string;
  type: "function";
  function: { name: string; arguments: unknown };
}

const SPEAKERS = new Map([...ROLES, ["function_call", "assistant"]]);

/** The request for a ShareGPT row, with its tools and calls in the shape that transformers documents. */
export function fromShareGpt({ system, ...variables }: Fields, turns: unknown[], column: string): Request {
  const messages = messagesOf(turns, column);
  if (messages[0].role !== "system") messages.unshift(...systemMessages(system));
  // It stays a column, so that its loss is counted.
  else if (system && system !== messages[0].content) variables.system = system;
  const added = messages.length - turns.length;
  const nameOf: FieldName = (index, field) =>
    index < added ? "system" : `${column}[${index - added}]${field && (field === ".role" ? ".from" : ".value")}`;
  const tools = expectList(variables.tools ?? [], "tools");
  // Some templates announce tools for an empty list too.
  variables.tools = tools.length ? tools.map(toolOf) : null;
  return Object.assign(variables, { messages, [FIELD_NAME]: nameOf });
}

function messagesOf(turns: unknown[], column: string): Message[] {
  let callCount = 0;
  let unanswered: ToolCall[] = [];
  return turns.map((turn, index) => {
    const name = `${column}[${index}]`;
    const { from, value, ...others } = expectObject(turn, name);
    const speaker = expectText(from, `${name}.from`).toLowerCase();
    const role = SPEAKERS.get(speaker);
    if (!role)
      throw new Error(`${name}.from is ${JSON.stringify(from)}, not one of ${[...SPEAKERS.keys()].join(", ")}`);
    if (speaker === "function_call") {
      const calls = [parseIfText(value, `${name}.value`)]
        .flat()
        .map((call) => callOf(call, ++callCount, `${name}.value`));
      unanswered = [...calls];
      return { role, content: "", tool_calls: calls, ...others };
    }
    const content = Array.isArray(value) ? value : expectText(value, `${name}.value`);
    const call = role === "tool" && unanswered.shift();
    if (call) return { role, content, tool_call_id: call.id, name: call.function.name, ...others };
    return { role, content, ...others };
  });
}

function callOf(call: unknown, number: number, name: string): ToolCall {
  const fields = expectObject(call, name);
  const given = parseIfText(fields.arguments ?? fields.parameters, `${name}.arguments`) ?? {};
  if (typeof given !== "object" || given instanceof Number) mustBe("an object", `${name}.arguments`, given);
  // ShareGPT has no ids, and some templates want them. The strictest take nine letters and digits.
  const id = typeof fields.id === "string" ? fields.id : `call${String(number).padStart(5, "0")}`;
  return { id, type: "function", function: { name: expectText(fields.name, `${name}.name`), arguments: given } };
}

function toolOf(tool: unknown, index: number): unknown {
  return expectObject(tool, `tools[${index}]`).function ? tool : { type: "function", function: tool };
}
