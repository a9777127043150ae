// A template that handles a request should handle it with one thing changed: a part that stands elsewhere, or has another
// shape that clients send. Each variation is such a pair of requests, so a part that the template never takes is no fault.

import { sampleCall, sampleResult } from "../../../chat/probe/calls.ts";
import { capabilitiesOf } from "../../../chat/probe/capabilities.ts";
import { ask, isPrinted, textPart } from "../../../chat/probe/content.ts";
import { answer, instruct } from "../../../chat/probe/messages.ts";
import { THINKING } from "../../../chat/probe/reasoning.ts";
import {
  ANSWER,
  FOLLOW_UP,
  KEYS,
  NAMES,
  PREAMBLE,
  QUESTION,
  RESULT,
  SAMPLE,
  THOUGHT,
  VALUES,
} from "../../../chat/probe/words.ts";
import type { Message, Request } from "../../../runtime/chat/request.ts";
import type { Fields } from "../../../runtime/values/fields.ts";
import type { Subject } from "../subject.ts";

export interface Variation {
  /** What is special about `varied`, as the subject of a sentence. */
  what: string;
  usual: Request;
  varied: Request;
  /** The text of the part, which both prompts must hold. */
  word: string;
  /** A word that the condition at fault is likely to hold. */
  key: string;
  /** Whether the change is only a field with nothing in it, so that the prompt should stay as it is. */
  isEmpty?: boolean;
  /** Whether the template needn't take it, so that the only fault is to drop the part in silence. */
  isOptional?: boolean;
}

/** Variations that would fail for one cause, so that only the first fault is told. */
export type Series = Variation[];

const inParts = (message: Message, text: string): Message => ({ ...message, content: [textPart(text)] });

/** A chat that ends with an answer is a training row, and any other asks for a reply. */
function requestFor(subject: Subject, chat: Message[], rest: Partial<Request> = {}): Request {
  const prober = chat.some(({ tool_calls }) => tool_calls?.length) ? subject.withTools : subject.prober;
  return subject.request(
    chat,
    { ...(chat.at(-1)?.role !== "assistant" && { add_generation_prompt: true }), ...rest },
    prober,
  );
}

/** Makes the variations of one chat that concern one part of it. */
const varying =
  (subject: Subject, usual: Message[], word: string, key: string) =>
  (what: string, chat: Message[], more: Partial<Variation> = {}): Variation => ({
    what,
    usual: requestFor(subject, usual),
    varied: requestFor(subject, chat),
    word,
    key,
    ...more,
  });

function ofSystem(subject: Subject): Series[] {
  const { prober, withTools } = subject;
  const [system, other, question, reply] = [instruct(prober), instruct(prober, PREAMBLE), ask(prober), answer(prober)];
  const vary = varying(subject, [system, question], SAMPLE, "system");
  const { callForm, resultForms } = capabilitiesOf(withTools);
  const round = [sampleCall(withTools), sampleResult(withTools)];
  const knowsDeveloper = subject.words.some(({ kind, text }) => kind === "role" && text === "developer");
  return [
    [
      vary("A system message later in the chat", [question, reply, system, ask(prober, FOLLOW_UP)], {
        isOptional: true,
      }),
      vary("A second system message", [other, system, question]),
      vary("The first of two system messages", [system, other, question]),
    ],
    [
      vary("The system message of a chat with a second question", [system, question, reply, ask(prober, FOLLOW_UP)]),
      ...(callForm && resultForms
        ? [vary("The system message of a chat that ends with a tool's result", [system, question, ...round])]
        : []),
      vary("The system message of a chat that ends with an answer", [system, question, reply]),
    ],
    knowsDeveloper ? [vary("A developer's message", [{ ...system, role: "developer" }, question])] : [],
  ];
}

/** A template for text alone needn't take parts. One that takes them from a user will be sent them for every role. */
function ofParts(subject: Subject): Series[] {
  const { prober, withTools } = subject;
  const [question, followUp] = [ask(prober), ask(prober, FOLLOW_UP)];
  const vary = (whose: string, word: string, before: Message[], message: Message, after: Message[] = []): Variation =>
    varying(
      subject,
      [...before, { ...message, content: word }, ...after],
      word,
      "content",
    )(`${whose} given as a list of text parts`, [...before, inParts(message, word), ...after]);
  if (!capabilitiesOf(prober).userForms.parts)
    return [[{ ...vary("A user's message", QUESTION, [], question), isOptional: true }]];
  const ofResult = vary("A tool's result", RESULT, [question, sampleCall(withTools)], sampleResult(withTools));
  return [
    [
      vary("A system message", SAMPLE, [], instruct(prober), [question]),
      vary("An answer", ANSWER, [question], answer(prober), [followUp]),
      ...(capabilitiesOf(withTools).callForm ? [ofResult] : []),
    ],
  ];
}

/** Clients that serialize a typed request send its empty lists too. */
function ofEmptyFields(subject: Subject): Series[] {
  const { prober } = subject;
  const [question, reply, followUp] = [ask(prober), answer(prober), ask(prober, FOLLOW_UP)];
  const vary = varying(subject, [question, reply, followUp], ANSWER, "tool_calls");
  const usual = requestFor(subject, [question]);
  const varied = { ...usual, tools: [] };
  return [
    [vary("An answer with tool_calls: []", [question, { ...reply, tool_calls: [] }, followUp], { isEmpty: true })],
    [{ what: "A request with tools: []", usual, varied, word: QUESTION, key: "tools", isEmpty: true }],
  ];
}

function ofCalls(subject: Subject): Series[] {
  const prober = subject.withTools;
  const { callForm, resultForms, reasoningField } = capabilitiesOf(prober);
  if (!callForm) return [];
  const [question, call] = [ask(prober), sampleCall(prober)];
  const around = (message: Message): Message[] => [question, message, ...(resultForms ? [sampleResult(prober)] : [])];
  const vary = varying(subject, around(call), VALUES[0], "content");
  const spoken = answer(prober, PREAMBLE);
  const thought = { [reasoningField ?? ""]: THOUGHT };
  const reasoned: Variation = {
    what: "The reasoning beside a call",
    usual: requestFor(subject, [question, { ...answer(prober), ...thought }], THINKING),
    varied: requestFor(subject, [question, { ...call, ...thought }], THINKING),
    word: THOUGHT,
    key: "",
  };
  // No tools are on offer, since their list holds these words too.
  const ofArguments = (what: string, values: Fields, word: string): Variation => {
    const [usual, varied] = [call, sampleCall(prober, [values])].map((one) => subject.request([question, one]));
    return { what, usual, varied, word, key: "arguments" };
  };
  const offered = subject.request([question], { add_generation_prompt: true }, prober);
  return [
    [
      ofArguments("A call with no arguments", {}, NAMES[0]),
      ofArguments("An argument that is false", { [KEYS[0]]: false }, KEYS[0]),
    ],
    [
      vary("A call with content: null", around({ ...call, content: null })),
      vary("A call beside text", around({ ...call, ...spoken })),
      varying(
        subject,
        [question, spoken],
        PREAMBLE,
        "tool_calls",
      )("The text beside a call", around({ ...call, ...spoken })),
    ],
    reasoningField ? [reasoned] : [],
    [
      vary("The list of tools, once a call has its result,", around(call), {
        usual: offered,
        word: NAMES[1],
        key: "tools",
      }),
    ],
  ];
}

/** None for a template that doesn't print the user's text, since that is made for other requests than chats. */
export function variationsFor(subject: Subject): Series[] {
  if (!isPrinted(capabilitiesOf(subject.prober).userForms)) return [];
  return [ofSystem, ofParts, ofEmptyFields, ofCalls].flatMap((seriesFor) => seriesFor(subject));
}
