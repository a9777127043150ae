// Tool calls and their results in a chat's history.
import { badRequest, type Message } from "../../runtime/chat/request.ts";
import { stringifyJson } from "../../runtime/json/dump.ts";
import { parseJson } from "../../runtime/json/parse.ts";
import { isDict } from "../../runtime/values/kinds.ts";
import { argumentsText } from "../arguments-text.ts";
import { shortId } from "../call-id.ts";
import {
  type CallShape,
  callShape,
  keepsPreambleAfterAnswer,
  preamblePlace,
  readsResultName,
  takesAnyIds,
  takesParallelCalls,
} from "../probe/calls.ts";
import { unlessRefused } from "../probe/outcome.ts";
import { type Fields, fieldsOf, type Prober, viewOf } from "../probe/prober.ts";
import { isEmpty, joined } from "./content.ts";
import { SOURCE, sourceOf } from "./source.ts";
import { EMULATE } from "./tools.ts";
import { Unanswered } from "./unanswered.ts";

interface Call {
  id: string;
  function: Fields;
}

const AS_TEXT: CallShape = { asText: true, empty: {}, namedById: false };

/** Holds what a model wrote in place of a JSON object, for templates that take nothing else. */
export const BROKEN_ARGUMENTS = "invalid_arguments";

function adaptArguments(given: unknown, { asText }: CallShape): unknown {
  const value = given == null || (typeof given === "string" && !given.trim()) ? {} : given;
  if (asText) return typeof value === "string" ? value : stringifyJson(value, false);
  const parsed = typeof value === "string" ? unlessRefused(() => parseJson(value)) : value;
  return isDict(parsed) ? parsed : parsed === null ? {} : { [BROKEN_ARGUMENTS]: value };
}

/** Reshapes each call, and gives each result the id and name of the call that it answers. It changes the messages. */
export function adaptCalls(prober: Prober, messages: Message[], emulateTools: boolean): Message[] {
  let count = 0;
  let unanswered: Unanswered<Call> | undefined;

  function adaptCall(given: unknown, shape: CallShape, place: string): Call {
    const fields = fieldsOf(given);
    const { name, arguments: own } = viewOf(fields.function || fields);
    if (typeof name !== "string") badRequest(`${place} has no function.name`);
    const hasText = "arguments_text" in fields;
    const values = adaptArguments(hasText ? argumentsText(given) : own, shape);
    // Some templates print the whole call.
    if (hasText) delete fields.arguments_text;
    let id = typeof fields.id === "string" ? fields.id : shortId(place);
    // Such a template's model writes the name into the id.
    if (shape.namedById && !id.includes(name)) id = `functions.${name}:${count}`;
    else if (!prober.learn(takesAnyIds) && !/^[a-z\d]{9}$/i.test(id)) id = shortId(id);
    count++;
    const { name: _, arguments: __, ...rest } = fieldsOf(fields.function);
    const called = Object.assign(rest, { name, arguments: values });
    return Object.assign({ id, type: "function" }, fields.function ? fields : {}, { id, function: called });
  }

  function adaptResult(message: Message): Message {
    const call = unanswered?.take(message.tool_call_id);
    if (!call) return message;
    message.tool_call_id = call.id;
    if (message.name == null && prober.learn(readsResultName)) message.name = call.function.name;
    return message;
  }

  return messages.map((message, index) => {
    if (message.role === "tool") return adaptResult(message);
    if (!message.tool_calls) return message;
    const place = `messages[${index}].tool_calls`;
    if (!Array.isArray(message.tool_calls)) badRequest(`${place} must be a list`);
    const shape =
      prober.learn(callShape) ??
      (emulateTools ? AS_TEXT : badRequest(`The template prints no tool calls, so it would drop ${place}${EMULATE}`));
    const calls = message.tool_calls.map((call, at) => adaptCall(call, shape, `${place}[${at}]`));
    const ids = message.tool_calls.map((call) => viewOf(call).id);
    unanswered = new Unanswered(calls, ids);
    message.tool_calls = calls;
    return message;
  });
}

/** The start of a message that takes a part of this one. A turn that is not to be trained stays so in all its parts. */
export function splitFrom(message: Message): Message {
  const { role, weight } = message;
  const source = sourceOf(message);
  return { role, ...(weight !== undefined && { weight }), ...(source !== undefined && { [SOURCE]: source }) };
}

/** For templates that take one call in a message: each call gets its own, followed by its result. */
export function separateCalls(prober: Prober, messages: Message[]): Message[] {
  const separated: Message[] = [];
  for (let index = 0; index < messages.length; ) {
    const message = messages[index++];
    if (!(message.tool_calls?.length > 1) || prober.learn(takesParallelCalls)) {
      separated.push(message);
      continue;
    }
    const results = new Set<Message>();
    while (messages[index]?.role === "tool") results.add(messages[index++]);
    const byId = new Map([...results].map((result) => [result.tool_call_id, result]));
    for (const [place, call] of (message.tool_calls as Call[]).entries()) {
      separated.push({ ...(place ? splitFrom(message) : message), tool_calls: [call] });
      const result = byId.get(call.id);
      if (result && results.delete(result)) separated.push(result);
    }
    for (const result of results) separated.push(result);
  }
  return separated;
}

/** For templates that drop the text beside a call: it goes into a message of its own. */
export function separatePreambles(prober: Prober, messages: Message[]): Message[] {
  const separated: Message[] = [];
  /** Where this turn's one message of text is, for templates that allow no second. */
  let spoken: Message | undefined;
  const lastAnswer = messages.findLastIndex(({ role, tool_calls }) => role === "assistant" && !tool_calls);
  for (const [index, message] of messages.entries()) {
    const place = message.tool_calls && !isEmpty(message.content) && prober.learn(preamblePlace);
    if (message.role === "user") spoken = undefined;
    if (place && (place !== "beside" || (index < lastAnswer && !prober.learn(keepsPreambleAfterAnswer)))) {
      const preamble = spoken ?? splitFrom(message);
      preamble.content = joined(preamble.content, message.content);
      if (!spoken) separated.push(preamble);
      if (place === "one") spoken = preamble;
      separated.push({ ...message, content: null });
    } else if (spoken && message.role === "assistant" && !message.tool_calls) {
      separated.splice(separated.lastIndexOf(spoken), 1);
      separated.push({ ...message, content: joined(spoken.content, message.content) });
      spoken = undefined;
    } else separated.push(message);
  }
  return separated;
}
