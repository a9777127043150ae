import { badRequest, type Message, type Request } from "../../runtime/chat/request.ts";
import type { RenderOptions, Template } from "../../runtime/chat/template.ts";
import { TemplateError } from "../../runtime/errors.ts";
import { isDict } from "../../runtime/values/kinds.ts";
import { sharingBudget } from "../probe/budget.ts";
import { REASONING_FIELDS, reasoningField } from "../probe/calls.ts";
import { printsDocuments } from "../probe/messages.ts";
import { attempt, unlessRefused } from "../probe/outcome.ts";
import { type Fields, fieldsOf, type Prober, proberOf, viewOf } from "../probe/prober.ts";
import { isPrinted, userShapes } from "../probe/shapes.ts";
import { functionOf } from "../probe/tools.ts";
import { adaptCalls, BROKEN_ARGUMENTS } from "./calls.ts";
import { isEmpty, partsOf, textIn } from "./content.ts";
import { emulate } from "./emulate.ts";
import { mendedChats } from "./mends.ts";
import { shapeMessages, tidy } from "./messages.ts";
import { recordPieces, withOwnPieces, withRecordedPieces } from "./pieces.ts";
import { fieldNote, SOURCE, sourceOf } from "./source.ts";
import type { Printing } from "./tags.ts";
import { EMULATE, offerTools, toolsIn } from "./tools.ts";
import { type Verdict, verify } from "./verify.ts";

export interface AdaptOptions {
  /** Describe the tools in the system text, and write calls and results as text, as far as the template can't. */
  emulateTools?: boolean;
}

export interface Verified {
  request: Request;
  /** What `apply` gives for it. */
  prompt: string;
  /** The places in `request.messages` of those whose reasoning is not in the prompt. */
  droppedReasoning: number[];
  /** Whether the chat needed a repair, such as an added turn, which the model never wrote. */
  isMended: boolean;
}

interface Outcome extends Verdict {
  request: Request;
  prompt: string | TemplateError;
  isMended?: boolean;
}

const SHOWN_LENGTH = 40;
const OTHER_TEMPLATE = ". Change the chat, or use another template";
const FIELDS = { text: ".content", call: ".tool_calls", reasoning: "" };

const isDropped = ({ fault }: Printing): boolean => fault === "drops";
const marked = (message: unknown, at: number): Message => ({ ...tidy(message, at), [SOURCE]: at });
const works = ({ prompt, flaws }: Outcome): boolean => typeof prompt === "string" && !flaws.some(isDropped);

function adaptRequest(
  template: Template,
  request: Request,
  options: AdaptOptions & RenderOptions,
  tidied = tidy,
): Outcome {
  const { messages, tools, ...rest } = fieldsOf(request);
  const prober = proberOf(template, request, !isEmpty(tools));
  const emulateTools = !!options.emulateTools;
  const render = (adapted: Request): Outcome["prompt"] => attempt(() => template.apply(adapted, options));
  if (!isDict(request)) badRequest("Expected an object, such as { messages }");
  if (!Array.isArray(messages) || !messages.length)
    return badRequest('"messages" must be a list of one or more messages');
  // A template that refuses the simplest chat has a shape of its own, and says itself what it wants.
  if (!isPrinted(prober.learn(userShapes)))
    return { request, prompt: render(request), flaws: [], droppedReasoning: [] };
  adaptVariables(prober, rest);
  const offered = toolsIn(tools);

  const history = (): Message[] => {
    const copies = messages.map((message, at) => withRecordedPieces(tidied(message, at), message));
    const chat = adaptCalls(prober, copies, emulateTools);
    return emulateTools ? emulate(prober, chat, offered) : chat;
  };
  const outcomeOf = (chat: Message[]): Outcome => {
    const shaped = offerTools(prober, offered, shapeMessages(prober, chat), emulateTools);
    const adapted = Object.assign({}, prober.variables, rest, shaped);
    const prompt = render(adapted);
    const { flaws = [], droppedReasoning = [] } = typeof prompt === "string" ? verify(prober, adapted, prompt) : {};
    return { request: adapted, prompt, flaws, droppedReasoning };
  };
  const plain = outcomeOf(history());
  if (works(plain) || (plain.prompt as TemplateError).kind === "limit") return plain;
  for (const chat of mendedChats(history(), emulateTools)) {
    const mended = unlessRefused(() => outcomeOf(chat.map(tidy).map(withOwnPieces)));
    if (mended && works(mended)) return { ...mended, isMended: true };
  }
  return plain;
}

function adaptVariables(prober: Prober, variables: Fields): void {
  if (!isEmpty(variables.documents) && !prober.learn(printsDocuments))
    badRequest("The template ignores documents, so the model would never see them");
  if (REASONING_FIELDS.includes(variables.continue_final_message as string))
    variables.continue_final_message = prober.learn(reasoningField) ?? variables.continue_final_message;
}

function refuse(template: Template, request: Request, options: AdaptOptions, flaw: Printing): never {
  const { index, kind, text, fault } = flaw;
  const message = adaptRequest(template, request, options, marked).request.messages[index];
  const { role } = fieldsOf(fieldsOf(request).messages?.[sourceOf(message) as never] ?? message);
  const shown = JSON.stringify(text.trim().slice(0, SHOWN_LENGTH) + (text.length > SHOWN_LENGTH ? "…" : ""));
  const what = kind === "call" ? `call of ${text}` : `${kind === "text" ? `${role} message` : kind} ${shown}`;
  const field = kind === "tool" ? " (tools)" : fieldNote(message, FIELDS[kind]);
  const canEmulate =
    isDropped(flaw) && !options.emulateTools && (kind === "call" || (kind === "text" && role === "tool"));
  const remedy = canEmulate ? EMULATE : OTHER_TEMPLATE;
  return badRequest(`In this chat the template ${fault?.replace(/ .*|$/, ` the ${what}$&`)}${field}${remedy}`);
}

function adaptOrRefuse(
  template: Template,
  request: Request,
  options: AdaptOptions & RenderOptions,
  isFatal: (flaw: Printing) => boolean,
): Outcome {
  return sharingBudget(() => {
    const outcome =
      unlessRefused(() => adaptRequest(template, request, options)) ?? adaptRequest(template, request, options, marked);
    const flaw = outcome.flaws.find(isFatal);
    if (flaw) refuse(template, request, options, flaw);
    const again = (): readonly Message[] | undefined =>
      unlessRefused(() => sharingBudget(() => adaptRequest(template, request, options, marked)))?.request.messages;
    if (outcome.request !== request)
      recordPieces(outcome.request.messages, viewOf(request).messages as unknown[], again);
    return outcome;
  });
}

/**
 * A request in OpenAI's shape, in the shape that this template needs. The request itself is not changed.
 * It throws a TemplateError of kind "request" if the template has no way to show some part of it.
 */
export function adapt(template: Template, request: Request, options?: AdaptOptions): Request {
  // A template may hold the tools back after a result, so that the model answers.
  const isFatal = (flaw: Printing): boolean => isDropped(flaw) && flaw.kind !== "tool";
  return adaptOrRefuse(template, request, { emulateTools: options?.emulateTools }, isFatal).request;
}

/** A request for a template with a shape of its own is left as it is, so all that can be asked is that its words are there. */
function requireVerbatim(request: Request, prompt: string): void {
  const requireAll = (field: string, texts: unknown[]): void => {
    if (texts.some((text) => typeof text === "string" && !prompt.includes(text.trim())))
      badRequest(`In this chat the template drops or changes ${field}${OTHER_TEMPLATE}`);
  };
  const namesIn = (list: unknown): unknown[] => (Array.isArray(list) ? list.map((one) => functionOf(one).name) : []);
  const { messages, tools } = fieldsOf(request);
  for (const [index, { content, tool_calls }] of (messages as unknown[]).map(fieldsOf).entries()) {
    requireAll(`messages[${index}].content`, partsOf(content).map(textIn));
    requireAll(`messages[${index}].tool_calls`, namesIn(tool_calls));
  }
  requireAll("tools", namesIn(tools));
}

/**
 * `adapt` and `apply` in one rendering, for training data. It also refuses a chat of which the template cuts, repeats or
 * garbles a part, which a model can still answer but should not learn.
 */
export function adaptAndVerify(
  template: Template,
  request: Request,
  options: AdaptOptions & RenderOptions = {},
): Verified {
  const outcome = adaptOrRefuse(template, request, options, () => true);
  const { request: adapted, prompt, droppedReasoning } = outcome;
  if (prompt instanceof TemplateError) throw prompt;
  if (adapted === request) {
    requireVerbatim(request, prompt);
    return { request, prompt, droppedReasoning, isMended: false };
  }
  const isBroken = (call: Message): boolean => call.function?.arguments?.[BROKEN_ARGUMENTS] !== undefined;
  const isMended = outcome.isMended ?? adapted.messages.some(({ tool_calls }) => tool_calls?.some(isBroken));
  return { request: adapted, prompt, droppedReasoning, isMended };
}
