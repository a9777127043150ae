// Converts ShareGPT's turns and tools to the form that transformers documents.
import type { Fields } from "../../runtime/values/fields.ts";
import { describePath } from "./chat.ts";
import { expectList, expectObject, expectText, type Located, mustBe, parseIfText } from "./expect.ts";
import { FIELD_PATH, type FieldPath } from "./read.ts";
import { ROLES } from "./roles.ts";

interface ToolCall {
  id: string;
  type: "function";
  function: { name: string; arguments: unknown };
}

const SPEAKERS = new Map([...ROLES, ["function_call", "assistant"]]);
const OWN_NAMES: Fields = { role: "from", content: "value", tool_calls: "value" };

export const isShareGpt = (turn: Fields): boolean => turn.role == null && turn.from != null;

/** Each of ShareGPT's turns must know its path. Messages of other dialects may stand among them. */
export function fromShareGpt(turns: readonly Located[]): Located[] {
  let callCount = 0;
  let unanswered: ToolCall[] = [];
  return turns.map((turn) => {
    if (!isShareGpt(turn)) return turn;
    const { from, value, role: _, content: __, ...others } = turn;
    const pathOf = turn[FIELD_PATH] as FieldPath;
    const name = describePath(pathOf());
    const ownPath: FieldPath = (...steps) =>
      Object.hasOwn(OWN_NAMES, steps[0]) ? pathOf(OWN_NAMES[steps[0]] as string) : pathOf(...steps);
    const rest = { ...others, [FIELD_PATH]: ownPath };
    const speaker = expectText(from, `${name}.from`).toLowerCase();
    const role = SPEAKERS.get(speaker);
    if (!role)
      throw new Error(`${name}.from is ${JSON.stringify(from)}, not one of ${[...SPEAKERS.keys()].join(", ")}`);
    if (speaker === "function_call") {
      const calls = [parseIfText(value, `${name}.value`)]
        .flat()
        .map((call) => callOf(call, ++callCount, `${name}.value`));
      unanswered = calls.toReversed();
      return { role, content: "", tool_calls: calls, ...rest };
    }
    const content = Array.isArray(value) ? value : expectText(value, `${name}.value`);
    const call = role === "tool" && unanswered.pop();
    if (call) return { role, content, tool_call_id: call.id, name: call.function.name, ...rest };
    return { role, content, ...rest };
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

/** An empty list gives null, since some templates announce tools for any list. */
export function shareGptTools(given: unknown): unknown[] | null {
  const tools = expectList(given ?? [], "tools").map((tool, index) =>
    expectObject(tool, `tools[${index}]`).function ? tool : { type: "function", function: tool },
  );
  return tools.length ? tools : null;
}
