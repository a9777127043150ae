// Parts of a chat that the template means to handle, and yet drops or fails on.

import { callMessage, RESULT_ROLES, sampleCall, sampleResult } from "../../../chat/probe/calls.ts";
import { capabilitiesOf } from "../../../chat/probe/capabilities.ts";
import { ask, textPart } from "../../../chat/probe/content.ts";
import { answer, instruct } from "../../../chat/probe/messages.ts";
import { sampleTools } from "../../../chat/probe/tools.ts";
import { ANSWER, FOLLOW_UP, IDS, KEYS, NAMES, QUESTION, RESULT, SAMPLE, VALUES } from "../../../chat/probe/words.ts";
import type { Message, Request } from "../../../runtime/chat/request.ts";
import { TemplateError } from "../../../runtime/errors.ts";
import { type Diagnostic, offsetOf, reasonIn } from "../finding.ts";
import { shrink } from "../shrink.ts";
import { inPlainWords, type Subject } from "../subject.ts";

interface Part {
  what: string;
  /** Where the template shows that it means to handle the part, if it does. */
  at: number | undefined;
  /** Ways to give it, the usual one first. One that works is enough. */
  requests: Request[];
  /** What the prompt must then hold. */
  shows: RegExp;
}

const all = (...words: string[]): RegExp => new RegExp(`^${words.map((word) => `(?=.*(?:${word}))`).join("")}`, "is");

function faultIn(subject: Subject, { what, at, requests, shows }: Part): Diagnostic | undefined {
  if (at === undefined) return undefined;
  const outcomes: (string | TemplateError)[] = [];
  for (const request of requests) {
    const outcome = subject.outcome(request);
    if (typeof outcome === "string" && shows.test(outcome)) return undefined;
    outcomes.push(outcome);
  }
  // A template that refuses a chat in its own words has lost nothing in silence.
  const index = outcomes.findIndex((outcome) => typeof outcome === "string" || outcome.kind !== "raised");
  if (
    index < 0 ||
    (outcomes.every((outcome) => typeof outcome !== "string") &&
      outcomes.some((outcome) => (outcome as TemplateError).kind === "raised"))
  )
    return undefined;
  const [outcome, request] = [outcomes[index], requests[index]];
  if (typeof outcome === "string") {
    return {
      at,
      severity: "warning",
      rule: "drops-content",
      message: `${what} never reaches the prompt`,
      request: inPlainWords(request),
    };
  }
  const failsAlike = (other: Request): boolean => {
    const again = subject.outcome(other);
    return (
      other.messages.length === request.messages.length &&
      again instanceof TemplateError &&
      again.report === outcome.report
    );
  };
  return {
    at: offsetOf(outcome, subject.outline.source),
    severity: "warning",
    rule: "crashes",
    message: `${what} makes the template fail: ${reasonIn(outcome)}`,
    request: inPlainWords(shrink(request, failsAlike)),
  };
}

/** With and without tools on offer, a generation prompt and documents. */
function waysToGive(subject: Subject, ...chats: Message[][]): Request[] {
  return [{}, { add_generation_prompt: true }, { documents: [{ title: "Tides", text: "They turn" }] }].flatMap((rest) =>
    [subject.prober, subject.withTools].flatMap((prober) => chats.map((chat) => subject.request(chat, rest, prober))),
  );
}

const inParts = (role: string, text: string): Message => ({ role, content: [textPart(text)] });

function roleParts(subject: Subject): Part[] {
  const { prober } = subject;
  const [question, reply, followUp] = [ask(prober), answer(prober), ask(prober, FOLLOW_UP)];
  const named = (role: string): number | undefined =>
    subject.words.find(({ text, kind }) => kind === "role" && text === role)?.at;
  const loops = subject.outline.statements.find(({ kind }) => kind === "for")?.at;
  return [
    {
      what: "The user's text",
      at: 0,
      requests: waysToGive(subject, [question], [instruct(prober), question], [question, reply]),
      shows: all(QUESTION),
    },
    {
      what: "The assistant's text",
      at: named("assistant") ?? loops,
      requests: waysToGive(
        subject,
        [question, reply],
        [question, reply, followUp],
        [question, inParts("assistant", ANSWER)],
      ),
      shows: all(ANSWER),
    },
    {
      what: "The system message",
      at: named("system"),
      requests: waysToGive(subject, [instruct(prober), question], [inParts("system", SAMPLE), question]),
      shows: all(SAMPLE),
    },
    {
      what: "The list of tools",
      at:
        subject.outline.variables.includes("tools") && !capabilitiesOf(subject.withTools).toolCarrier
          ? subject.mention("tools")
          : undefined,
      requests: [true, false].map((add_generation_prompt) =>
        subject.request([question], { tools: sampleTools(), add_generation_prompt }),
      ),
      shows: all(NAMES[0]),
    },
  ];
}

/** Each is tried only if those before it are fine, since it would fail for the same cause. */
function callFault(subject: Subject): Diagnostic | undefined {
  const prober = subject.withTools;
  const at = subject.mention("tool_calls");
  const [question, call, results] = [
    ask(prober),
    sampleCall(prober),
    [0, 1].map((index) => sampleResult(prober, index)),
  ];
  const values = VALUES.map((value) => ({ [KEYS[0]]: value }));
  const two = sampleCall(prober, values);
  const asText = callMessage({ asText: true, empty: { content: "" }, namedById: false });
  const one = waysToGive(
    subject,
    [question, call],
    [question, call, results[0]],
    ...(capabilitiesOf(prober).callForm ? [] : [[question, asText]]),
  );
  const { content: _, ...bare } = call;
  const ofResults = subject.words.find(({ text, kind }) => kind === "role" && RESULT_ROLES.includes(text))?.at ?? at;
  const parts: Part[] = [
    { what: "A call", at, requests: one, shows: all(`${NAMES[0]}|${IDS[0]}`) },
    { what: "What a call gives as arguments", at, requests: one, shows: all(VALUES[0]) },
    {
      what: "A tool's result",
      at: ofResults,
      requests: waysToGive(subject, [question, call, results[0]], [question, results[0]]),
      shows: all(RESULT),
    },
    {
      what: "A second call in a message",
      at,
      requests: waysToGive(subject, [question, two], [question, two, ...results]),
      shows: all(...VALUES),
    },
    {
      what: "A second result in a row",
      at,
      requests: waysToGive(subject, [question, two, ...results]),
      shows: all(`${RESULT}0`, `${RESULT}1`),
    },
  ];
  for (const part of parts.slice(0, 3)) {
    const fault = faultIn(subject, part);
    if (fault) return fault;
  }
  return (
    parts
      .slice(3)
      .map((part) => faultIn(subject, part))
      .find(Boolean) ?? emptyContentFault(subject, at, [question, { ...bare, content: null }])
  );
}

/** transformers documents a call's arguments as a dict. That JSON text doesn't do as well is only worth knowing. */
function argumentsFault(subject: Subject): Diagnostic | undefined {
  const prober = subject.withTools;
  const form = capabilitiesOf(prober).callForm;
  if (!form) return undefined;
  const fault = faultIn(subject, {
    what: form.asText
      ? "A dict of arguments, as transformers documents them,"
      : "A string of arguments, as OpenAI's clients send them,",
    at: subject.mention("arguments") ?? subject.mention("tool_calls"),
    requests: waysToGive(subject, [ask(prober), callMessage({ ...form, asText: !form.asText })]),
    shows: all(VALUES[0]),
  });
  // A filter that only some engines have for reading the text is reported by its own rule.
  if (fault?.message.includes("No filter is named")) return undefined;
  return fault?.rule === "crashes" && !form.asText ? { ...fault, severity: "note" } : fault;
}

/** OpenAI's clients send `content: null` beside a call. */
function emptyContentFault(subject: Subject, at: number | undefined, chat: Message[]): Diagnostic | undefined {
  const requests = waysToGive(subject, chat, [...chat, sampleResult(subject.withTools)]);
  const fault = faultIn(subject, { what: "A call with content: null", at, requests, shows: all(VALUES[0]) });
  if (fault || at === undefined) return fault;
  const nones = (request: Request): number => String(subject.outcome(request)).split("None").length;
  const request = requests.find((one) => String(subject.outcome(one)).includes(VALUES[0]));
  const emptied = request && {
    ...request,
    messages: request.messages.map((one) => (one.content === null ? { ...one, content: "" } : one)),
  };
  if (!request || !emptied || nones(request) <= nones(emptied)) return undefined;
  const place = subject.placeOf(request, (text) => text.indexOf("None", text.lastIndexOf(QUESTION)));
  const message = 'A call with content: null puts the word "None" into the prompt';
  return { at: place ?? at, severity: "warning", rule: "null-content", message, request: inPlainWords(request) };
}

export function lossDiagnostics(subject: Subject): Diagnostic[] {
  const [ofUser, ...others] = roleParts(subject);
  // A template that doesn't print the user's text is made for other requests than chats, or needs that mended first.
  const first = faultIn(subject, ofUser);
  if (first) return [first];
  const faults = [...others.map((part) => faultIn(subject, part)), callFault(subject), argumentsFault(subject)].filter(
    (fault) => fault !== undefined,
  );
  // One crash may be met by every part.
  return faults.filter(
    (fault, index) => fault.rule !== "crashes" || faults.findIndex(({ at }) => at === fault.at) === index,
  );
}
