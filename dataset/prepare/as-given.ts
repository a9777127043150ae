// A row that the template prints rightly as it stands keeps Python's bytes, which `adapt` might change for no gain.
// `verify` finds what is lost, but trusts `adapt` for the form of things. So the form is checked here.
import { isEmpty, textIn } from "../../chat/adapt/content.ts";
import { isInstruction } from "../../chat/adapt/roles.ts";
import { verify } from "../../chat/adapt/verify.ts";
import {
  type CallShape,
  callMessage,
  callShape,
  readsResultName,
  renderTurn,
  resultShape,
} from "../../chat/probe/calls.ts";
import { assistantShapes, knowsDeveloper, printsDocuments, systemShapes } from "../../chat/probe/messages.ts";
import { unlessRefused } from "../../chat/probe/outcome.ts";
import { type Prober, viewOf } from "../../chat/probe/prober.ts";
import { inShape, isPrinted, type Shapes, userShapes } from "../../chat/probe/shapes.ts";
import { toolCarrier } from "../../chat/probe/tools.ts";
import { IDS, KEYS, NAMES, RESULT, SAMPLE } from "../../chat/probe/words.ts";
import type { Message, Request } from "../../runtime/chat/request.ts";
import { isDict } from "../../runtime/values/kinds.ts";
import type { Prepared } from "../prepare.ts";
import { editFields } from "./edit.ts";

/** What a template allows in calls and results, besides the shape that it likes best. */
interface Leeway {
  textArguments: boolean;
  nullContent: boolean;
  noIds: boolean;
  objectResult: boolean;
  listResult: boolean;
}

function leewayOf(prober: Prober): Leeway {
  const shape = prober.learn(callShape) as CallShape;
  const results = prober.learn(resultShape);
  const call = callMessage(shape);
  const round = (caller: Message, content?: unknown, id: string | null = IDS[0]): string | undefined => {
    if (!results) return renderTurn(prober, [caller]);
    const result = { role: results.role, name: NAMES[0], content: content ?? inShape(results, RESULT) };
    return renderTurn(prober, [caller, id ? { ...result, tool_call_id: id } : result]);
  };
  const nulls = (text?: string): number | undefined => text?.split(/None|null/).length;
  const printsData = (data: unknown): boolean => {
    const text = round(call, data);
    return !!text?.includes(SAMPLE) && !text.includes(`'${KEYS[0]}'`);
  };
  const usual = round(call);
  const { id: _, ...unnamed } = call.tool_calls[0];
  return {
    textArguments: round(callMessage({ ...shape, asText: true })) === usual,
    nullContent: nulls(round({ ...call, content: null })) === nulls(usual),
    noIds: round({ ...call, tool_calls: [unnamed] }, undefined, null) === usual,
    objectResult: printsData({ [KEYS[0]]: SAMPLE }),
    listResult: printsData([{ [KEYS[0]]: SAMPLE }]),
  };
}

const allows = (prober: Prober, what: keyof Leeway): boolean =>
  !!prober.learn(callShape) && prober.learn(leewayOf)[what];

function callFits(prober: Prober, call: Message): boolean {
  const shape = prober.learn(callShape);
  const { name, arguments: values } = call?.function ?? {};
  if (!shape || typeof name !== "string") return false;
  if (shape.namedById && !`${call.id}`.includes(name)) return false;
  if (call.id == null && !allows(prober, "noIds")) return false;
  return typeof values === "string" ? allows(prober, "textArguments") : isDict(values) && !shape.asText;
}

function shapesFor(prober: Prober, role: string): Shapes | undefined {
  if (role === "assistant") return prober.learn(assistantShapes);
  if (role === "system") return prober.learn(systemShapes);
  if (role === "developer") return prober.learn(knowsDeveloper) ? prober.learn(systemShapes) : undefined;
  return prober.learn(role === "tool" ? resultShape : userShapes);
}

const isText = (content: unknown): boolean =>
  Array.isArray(content)
    ? content.every((part) => isDict(part) && textIn(part) !== undefined)
    : typeof content === "string";

function contentFits(prober: Prober, message: Message): boolean {
  const { role, content, tool_calls } = message;
  if (tool_calls && isEmpty(content)) return content !== null || allows(prober, "nullContent");
  const shapes = shapesFor(prober, role);
  // A template may print this chat though it refuses the samples, as some do that take one part in a message.
  if (!shapes || !isPrinted(shapes)) return !isInstruction(message) && isText(content);
  if (typeof content === "string") return shapes.string;
  if (!Array.isArray(content)) return role === "tool" && isDict(content) && allows(prober, "objectResult");
  if (isText(content)) return shapes.parts;
  return role === "tool" && content.every((item) => isDict(item) && !viewOf(item).type) && allows(prober, "listResult");
}

function messageFits(prober: Prober, message: Message): boolean {
  const { role, tool_calls } = message;
  if (typeof role !== "string" || message.refusal || !contentFits(prober, message)) return false;
  if (role === "tool" && message.name == null && prober.learn(readsResultName)) return false;
  if (role === "tool" && message.tool_call_id == null && prober.learn(callShape) && !allows(prober, "noIds"))
    return false;
  return !tool_calls || (Array.isArray(tool_calls) && tool_calls.every((call) => callFits(prober, call)));
}

/** `verify` offers the tools in the way that the template wants them, which may not be the row's. */
function showsTools(prober: Prober, request: Request, tools: readonly object[]): boolean {
  const carrier = prober.learn(toolCarrier);
  if (!carrier) return false;
  const carried = tools.every((tool) => viewOf(tool).function) && carrier(prober, tools, request.messages);
  if (carried && carried.tools === tools && carried.messages === request.messages && !carried.functions) return true;
  const renamed = (value: unknown, key: string): unknown =>
    key === "name" ? SAMPLE : key === "function" ? editFields(value, renamed) : value;
  const marked = { ...request, tools: [...tools.slice(0, -1), editFields(tools.at(-1) as object, renamed)] };
  return !!unlessRefused(() => prober.template.apply(marked))?.includes(SAMPLE);
}

/** Undefined unless all of the request is printed once and in the right form, but for the reasoning that it lists. */
export function verifyAsGiven(prober: Prober, request: Request, render: () => string): Prepared | undefined {
  const { messages, tools, documents } = request;
  if (!messages.every((message) => messageFits(prober, message))) return undefined;
  if (!isEmpty(documents) && !prober.learn(printsDocuments)) return undefined;
  const text = unlessRefused(render);
  if (text === undefined || (tools?.length && !showsTools(prober, request, tools))) return undefined;
  const { flaws, droppedReasoning } = verify(prober, request, text);
  return flaws.length ? undefined : { request, text, droppedReasoning };
}
