import { badRequest, type Message, type Request } from "../../runtime/chat/request.ts";
import type { Template } from "../../runtime/chat/template.ts";
import { isDict } from "../../runtime/values/kinds.ts";
import { sharingBudget } from "../probe/budget.ts";
import {
  type CallShape,
  callShape,
  REASONING_FIELDS,
  reasoningField,
  resultShape,
  takesReasoningWithPreamble,
} from "../probe/calls.ts";
import { assistantShapes, printsDocuments, systemShapes } from "../probe/messages.ts";
import { fieldsOf, type Prober, proberOf } from "../probe/prober.ts";
import { ask, isPrinted, type Shapes, shapesIn, userShapes } from "../probe/shapes.ts";
import { adaptCalls, separateCalls, separatePreambles } from "./calls.ts";
import { adaptContent, isEmpty, joined } from "./content.ts";
import { emulate } from "./emulate.ts";
import { mergeRepeats, placeInstructions } from "./roles.ts";
import { EMULATE, offerTools, toolsIn } from "./tools.ts";
import { requireAllPrinted } from "./verify.ts";

/** A copy without the empty fields that OpenAI's clients send back, which templates take for full ones. */
function tidy(message: unknown, index: number): Message {
  const fields = fieldsOf(message);
  if (typeof fields.role !== "string") badRequest(`messages[${index}] must be an object with a "role"`);
  if (isEmpty(fields.content) && typeof fields.refusal === "string") fields.content = fields.refusal;
  const kept = Object.entries(fields).filter(
    ([key, value]) => value !== null && !(key === "tool_calls" && isEmpty(value)),
  );
  // Its lists are copies too, since `joined` adds to them.
  return Object.fromEntries(kept.map(([key, value]) => [key, Array.isArray(value) ? [...value] : value])) as Message;
}

function renameReasoning(prober: Prober, message: Message): Message {
  const given = REASONING_FIELDS.find((field) => typeof message[field] === "string");
  const field = given && message.role === "assistant" && prober.learn(reasoningField);
  if (!given || !field) return message;
  const { [given]: reasoning, ...rest } = message;
  const renamed = (field in rest ? message : { ...rest, [field]: reasoning }) as Message;
  const clashes = message.tool_calls && !isEmpty(message.content) && !prober.learn(takesReasoningWithPreamble);
  return clashes && typeof message.content === "string"
    ? { ...renamed, [field]: joined(renamed[field], message.content), content: null }
    : renamed;
}

/** `roles` remembers the answers for roles that are not the usual ones. */
function shapesFor(prober: Prober, role: string, roles: Map<string, Shapes>): Shapes | undefined {
  if (role === "user" || role === "assistant") return prober.learn(role === "user" ? userShapes : assistantShapes);
  if (role === "system" || role === "developer") return prober.learn(systemShapes);
  if (role === "tool") return prober.learn(resultShape);
  const inChat = (content: unknown): string | undefined =>
    (prober.render([{ role, content }, ask(prober)]) ?? "") + (prober.render([ask(prober), { role, content }]) ?? "");
  return roles.get(role) ?? roles.set(role, shapesIn(inChat)).get(role);
}

function shapeMessage(prober: Prober, message: Message, roles: Map<string, Shapes>): Message {
  const { content, ...rest } = message;
  if (message.tool_calls && isEmpty(content)) return { ...rest, ...(prober.learn(callShape) as CallShape).empty };
  const shapes = shapesFor(prober, message.role, roles);
  if (!shapes || !isPrinted(shapes))
    return badRequest(
      `The template drops or refuses messages of role "${message.role}"${message.role === "tool" ? EMULATE : ""}`,
    );
  const role = message.role === "tool" ? (prober.learn(resultShape)?.role as string) : message.role;
  return { ...message, role, content: adaptContent(prober, message, shapes) };
}

function adaptMessages(prober: Prober, given: readonly unknown[], tools: object[], emulateTools: boolean): Message[] {
  let messages = adaptCalls(prober, given.map(tidy), emulateTools);
  if (emulateTools) messages = emulate(prober, messages, tools);
  for (const step of [separateCalls, separatePreambles, placeInstructions, mergeRepeats])
    messages = step(prober, messages);
  const roles = new Map<string, Shapes>();
  return messages.map((message) => shapeMessage(prober, renameReasoning(prober, message), roles));
}

export interface AdaptOptions {
  /** Describe the tools in the system text, and write calls and results as text, as far as the template can't. */
  emulateTools?: boolean;
}

/**
 * A request in OpenAI's shape, in the shape that this template needs. The request itself is not changed.
 * It throws a TemplateError of kind "request" if the template has no way to show some part of it.
 */
export function adapt(template: Template, request: Request, options?: AdaptOptions): Request {
  return sharingBudget(() => adaptRequest(template, request, !!options?.emulateTools));
}

function adaptRequest(template: Template, request: Request, emulateTools: boolean): Request {
  const { messages, tools, ...rest } = fieldsOf(request);
  const prober = proberOf(template, request, !isEmpty(tools));
  if (!isDict(request)) badRequest("Expected an object, such as { messages }");
  if (!Array.isArray(messages) || !messages.length)
    return badRequest('"messages" must be a list of one or more messages');
  // A template that refuses the simplest chat has a shape of its own, and says itself what it wants.
  if (!isPrinted(prober.learn(userShapes))) return request;
  if (!isEmpty(rest.documents) && !prober.learn(printsDocuments))
    badRequest("The template ignores documents, so the model would never see them");
  if (REASONING_FIELDS.includes(rest.continue_final_message as string))
    rest.continue_final_message = prober.learn(reasoningField) ?? rest.continue_final_message;
  const offered = toolsIn(tools);
  const chat = offerTools(prober, offered, adaptMessages(prober, messages, offered, emulateTools), emulateTools);
  const adapted = { ...prober.variables, ...rest, ...chat };
  requireAllPrinted(prober, adapted);
  return adapted;
}
