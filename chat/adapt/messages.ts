// A chat's messages, from OpenAI's shape to a template's.
import { badRequest, type Message } from "../../runtime/chat/request.ts";
import { type CallShape, callShape, resultShape } from "../probe/calls.ts";
import { assistantShapes, systemShapes } from "../probe/messages.ts";
import { type Prober, viewOf } from "../probe/prober.ts";
import { ask, isPrinted, type Shapes, shapesIn, userShapes } from "../probe/shapes.ts";
import { separateCalls, separatePreambles } from "./calls.ts";
import { adaptContent, isEmpty } from "./content.ts";
import { placeReasoning } from "./reasoning.ts";
import { mergeRepeats, placeInstructions } from "./roles.ts";
import { fieldNote } from "./source.ts";
import { EMULATE } from "./tools.ts";

/** A copy that later steps may change, without the empty fields of OpenAI's clients, which templates take for full ones. */
export function tidy(message: unknown, index: number): Message {
  const fields = { ...viewOf(message) };
  if (typeof fields.role !== "string") badRequest(`messages[${index}] must be an object with a "role"`);
  if (isEmpty(fields.content) && typeof fields.refusal === "string") fields.content = fields.refusal;
  for (const key in fields) {
    const value = fields[key];
    if (value == null || (key === "tool_calls" && isEmpty(value))) delete fields[key];
    else if (Array.isArray(value)) fields[key] = [...value];
  }
  return fields as Message;
}

/** `roles` remembers the answers for roles that are not the usual ones. */
function shapesFor(prober: Prober, role: string, roles: Record<string, Shapes>): Shapes | undefined {
  if (role === "user" || role === "assistant") return prober.learn(role === "user" ? userShapes : assistantShapes);
  if (role === "system" || role === "developer") return prober.learn(systemShapes);
  if (role === "tool") return prober.learn(resultShape);
  const inChat = (content: unknown): string | undefined =>
    (prober.render([{ role, content }, ask(prober)]) ?? "") + (prober.render([ask(prober), { role, content }]) ?? "");
  roles[`role ${role}`] ??= shapesIn(inChat);
  return roles[`role ${role}`];
}

function shapeMessage(prober: Prober, message: Message, roles: Record<string, Shapes>): Message {
  const { role } = message;
  if (message.tool_calls && isEmpty(message.content)) {
    const { content: _, ...rest } = message;
    return Object.assign(rest, (prober.learn(callShape) as CallShape).empty);
  }
  const shapes = shapesFor(prober, role, roles);
  if (!shapes || !isPrinted(shapes)) {
    const remedy = role === "tool" ? EMULATE : "";
    return badRequest(
      `The template drops or refuses messages of role "${role}"${fieldNote(message, ".role")}${remedy}`,
    );
  }
  message.content = adaptContent(prober, message, shapes);
  if (role === "tool") message.role = prober.learn(resultShape)?.role as string;
  return message;
}

/** Takes messages from `tidy`, and may change them. */
export function shapeMessages(prober: Prober, tidied: Message[]): Message[] {
  const separated = separatePreambles(prober, separateCalls(prober, tidied));
  const roles = {};
  return mergeRepeats(prober, placeInstructions(prober, separated)).map((message) =>
    shapeMessage(prober, placeReasoning(prober, message), roles),
  );
}
