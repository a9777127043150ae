// The only code that reshapes a chat, for generation and for training alike.
import { renderingOrRefusal, unlessRefused } from "../../runtime/attempt.ts";
import { badRequest, type Request } from "../../runtime/chat/request.ts";
import type { RenderOptions, Template } from "../../runtime/chat/template.ts";
import { TemplateError } from "../../runtime/errors.ts";
import { type Chat, type ChatMessage, describePath, isInstruction } from "../model/chat.ts";
import { FIELD_PATH, readChat, readMessages } from "../model/read.ts";
import { planChat } from "../plan/plan.ts";
import { sharingBudget } from "../probe/budget.ts";
import { capabilitiesOf } from "../probe/capabilities.ts";
import { isPrinted } from "../probe/content.ts";
import { proberOf } from "../probe/prober.ts";
import { orderResults, separateCalls, separatePreambles, spellCalls } from "./calls.ts";
import { type Change, type Context, EMULATE, OTHER_TEMPLATE, report } from "./changes.ts";
import { checkFields, checkOutline, checkPrompt, describeLoss, type Failure } from "./check.ts";
import { moveResultMedia, spellContent, stopGrowing } from "./content.ts";
import { emulate } from "./emulate.ts";
import { type Candidate, withContentMended, withStructureMended } from "./mends.ts";
import { itemsOf, outlineOf } from "./outline.ts";
import { findReasoning, placeReasoning } from "./reasoning.ts";
import { writeRequest } from "./request.ts";
import { mergeRepeats, placeInstructions } from "./roles.ts";
import { fitTools } from "./tools.ts";

export interface AdaptOptions {
  /** Writes tools, calls and results as text where the template can't show them. */
  emulateTools?: boolean;
  /** Is called for each change, and for each thing that the template leaves out by design. */
  onChange?(change: Change): void;
}

interface CheckedRenderOptions extends RenderOptions {
  /** Renders each try at the chat in the template's place, to the same text. A caller who needs a trace saves a rendering. */
  via?: Pick<Template, "apply">;
}

export interface Adapted {
  request: Request;
  /** What `apply` gives for the request. */
  prompt: string;
  changes: Change[];
  /** The chat that the request was written from. It has a message for each of the request's, but for an empty first one. */
  chat: Chat;
}

/** Anthropic's requests and many datasets have the system text beside the messages. */
function withSystemMessage(context: Context, chat: Chat): Chat {
  const { system: content, ...variables } = chat.variables;
  if (!(typeof content === "string" || Array.isArray(content)) || !content.length) return chat;
  if (context.can.printsSystemVariable && !isInstruction(chat.messages[0])) return chat;
  const [system] = readMessages([{ role: "system", content, [FIELD_PATH]: () => ["system"] }]);
  report(context, "movedInstruction", system);
  return { ...chat, variables, messages: [system, ...chat.messages] };
}

/** The steps that come before any mend. They refuse what the template has no place for at all. */
function prepare(context: Context, chat: Chat, emulateTools: boolean): Chat {
  const { can } = context;
  if (chat.documents.length && !can.printsDocuments)
    badRequest("The template ignores documents, so the model would never see them");
  let messages = chat.messages.map((message) => findReasoning(context, message));
  const caller = messages.find(({ calls }) => calls.length);
  if (caller && !can.callForm && !emulateTools)
    badRequest(`The template prints no tool calls, so it would drop ${describePath(caller.calls[0].path)}${EMULATE}`);
  if (caller) messages = orderResults(context, spellCalls(context, messages));
  if (emulateTools) messages = emulate(context, messages, chat.tools);
  if (caller) messages = moveResultMedia(context, messages);
  stopGrowing(messages);
  if (!chat.tools.length) return { ...chat, messages };
  if (!can.toolCarrier && !emulateTools)
    badRequest(`The template ignores tools, so the model would never see them${EMULATE}`);
  return { ...chat, messages, tools: can.toolCarrier ? fitTools(context, chat.tools) : [] };
}

function reshape(context: Context, given: ChatMessage[], continues: Chat["continues"]): ChatMessage[] {
  const separated = separatePreambles(context, separateCalls(context, given));
  return mergeRepeats(context, placeInstructions(context, separated)).map((message, index, { length }) =>
    spellContent(context, placeReasoning(context, message, continues === "reasoning" && index === length - 1)),
  );
}

/** One try at a chat. `isOutlined` says that the template prints a chat of this structure whole. */
interface Attempt {
  chat: Chat;
  outcome: Adapted | Failure;
  isOutlined?: boolean;
}

/** `given` is a request that was written already, for a template of which no outline can be learnt. */
function renderAndCheck(context: Context, chat: Chat, options: CheckedRenderOptions, given?: Request): Attempt {
  const items = itemsOf(chat.messages);
  const outline = given ? undefined : outlineOf(context, chat);
  const loss = outline && checkOutline(context, chat, items, outline);
  if (loss) return { chat, outcome: loss };
  const request = given ?? writeRequest(context, chat);
  const prompt = renderingOrRefusal(() => (options.via ?? context.prober.template).apply(request, options));
  const outcome =
    prompt instanceof TemplateError
      ? prompt
      : (checkPrompt(context, chat, items, prompt, outline) ?? { request, prompt, changes: context.changes, chat });
  return { chat, outcome, isOutlined: !!outline };
}

/** Names the message that the template fails on: the last of a start of the chat that fails as the whole does. */
function refuseFailure(context: Context, { chat, isOutlined }: Attempt, error: TemplateError): never {
  const fails = (messages: ChatMessage[]): boolean => {
    const request = writeRequest(context, { ...chat, messages, continues: undefined });
    const outcome = renderingOrRefusal(() => context.prober.template.apply(request));
    return outcome instanceof TemplateError && outcome.report === error.report;
  };
  // What a template says of a text or a variable is meant for the caller.
  if (error.kind === "request" || (error.kind === "raised" && isOutlined)) throw error;
  let [low, high] = [0, chat.messages.length - 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (fails(chat.messages.slice(0, middle + 1))) high = middle;
    else low = middle + 1;
  }
  const place = describePath(chat.messages[low].path);
  return badRequest(`In this chat the template refuses ${place}${OTHER_TEMPLATE}. It says: ${error.report}`);
}

function adaptOrRefuse(context: Context, given: Chat, options: AdaptOptions & CheckedRenderOptions): Adapted {
  const emulateTools = !!options.emulateTools;
  const chat = prepare(context, given, emulateTools);
  const tryAsItIs = ({ messages, changes }: Candidate): Attempt => {
    const own = { ...context, changes: [...changes] };
    return renderAndCheck(own, { ...chat, messages: reshape(own, messages, chat.continues) }, options);
  };
  const tryWithContentMended = (candidate: Candidate): Attempt => {
    const plain = tryAsItIs(candidate);
    if ("prompt" in plain.outcome || !plain.isOutlined) return plain;
    for (const mended of withContentMended(context, candidate)) {
      const attempt = tryAsItIs(mended);
      if ("prompt" in attempt.outcome) return attempt;
    }
    return plain;
  };
  const unmended = { messages: chat.messages, changes: context.changes };
  let attempt = tryWithContentMended(unmended);
  // No mend of the structure brings back a text that is cut, but one may remove what the template raises an error for.
  const isSettled = ({ outcome, isOutlined }: Attempt): boolean =>
    "prompt" in outcome || (!!isOutlined && !(outcome instanceof TemplateError));
  for (const candidate of isSettled(attempt) ? [] : withStructureMended(context, unmended, emulateTools)) {
    const mended = unlessRefused(() => tryWithContentMended(candidate));
    if (!mended || !isSettled(mended)) continue;
    attempt = mended;
    break;
  }
  const { outcome } = attempt;
  if (outcome instanceof TemplateError) refuseFailure(context, attempt, outcome);
  return "prompt" in outcome ? outcome : badRequest(describeLoss(context, outcome, emulateTools));
}

/**
 * The request and the prompt for a chat, with what had to change. A chat that needs no change keeps Python's bytes.
 * It throws a TemplateError of kind "request", which names the field, if the prompt would lack some part of the chat.
 */
export function adaptChat(template: Template, given: Chat, options: AdaptOptions & CheckedRenderOptions = {}): Adapted {
  return sharingBudget(() => {
    const planned = { ...given, ...planChat(template, given) };
    const prober = proberOf(template, planned.variables, planned.tools.length > 0);
    const context: Context = { prober, can: capabilitiesOf(prober), changes: [] };
    const chat = planned.variables.system === undefined ? planned : withSystemMessage(context, planned);
    // A template that refuses the simplest chat has a shape of its own, and says itself what it wants.
    const adapted = isPrinted(context.can.userForms)
      ? adaptOrRefuse(context, chat, options)
      : asGiven(context, chat, options);
    checkFields({ ...context, changes: adapted.changes }, chat.messages, adapted.prompt);
    if (options.onChange) for (const change of adapted.changes) options.onChange(change);
    return adapted;
  });
}

function asGiven(context: Context, chat: Chat, options: CheckedRenderOptions): Adapted {
  const request = writeRequest(context, { ...chat, tools: [] });
  if (chat.tools.length) request.tools = chat.tools.map(({ offered }) => offered);
  const { outcome } = renderAndCheck(context, chat, options, request);
  if (outcome instanceof TemplateError) throw outcome;
  return "prompt" in outcome ? outcome : badRequest(describeLoss(context, outcome, true));
}

/**
 * A request in OpenAI's shape, in the shape that this template needs. The request itself is not changed.
 * It throws a TemplateError of kind "request" if the template has no way to show some part of it.
 */
export function adapt(template: Template, request: Request, options?: AdaptOptions): Request {
  return adaptChat(template, readChat(request), options).request;
}
