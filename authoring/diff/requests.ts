// The requests on which two templates are compared: the usual samples, and those that each one's own words suggest.

import { textPart } from "../../chat/probe/content.ts";
import { compileDefinition } from "../../compiler/compile.ts";
import type { Message, Request } from "../../runtime/chat/request.ts";
import type { Definition } from "../../runtime/chat/template.ts";
import { requestOf, turnsFor } from "../check/chats.ts";
import { outlineOf } from "../check/outline.ts";
import { schemaSamples } from "../check/rules/schemas.ts";
import { variationsFor } from "../check/rules/variations.ts";
import { unusualRequests } from "../check/samples.ts";
import { inPlainWords, Subject } from "../check/subject.ts";
import { lastNameIn, type Word } from "../check/words.ts";

const MOST_WORDS = 200;
const [SYSTEM, USER, ASSISTANT] = Object.entries({ system: "Be brief", user: "Hi", assistant: "Hello" }).map(
  ([role, content]): Message => ({ role, content }),
);
const PLAIN: Request[] = [[USER], [USER, ASSISTANT], [SYSTEM, USER], [USER, ASSISTANT, USER]].flatMap((messages) => [
  { messages },
  { messages, add_generation_prompt: true },
]);
const LONG: Request = { messages: [SYSTEM, ...Array(12).fill([USER, ASSISTANT]).flat(), USER] };

function requestsFor({ text, kind, subject }: Word, variables: string[]): Request[] {
  const name = lastNameIn(subject) ?? "";
  const chats = (...lists: Message[][]): Request[] =>
    lists.map((messages) => ({ messages, add_generation_prompt: true }));
  if (kind === "role")
    return chats([{ role: text, content: "Note" }, USER], [USER, ASSISTANT, { role: text, content: "Note" }]);
  if (kind === "value" && variables.includes(name))
    return [{ messages: [USER], add_generation_prompt: true, [name]: text }];
  if (kind === "value")
    return name === "type" ? chats([{ role: "user", content: [{ type: text, [text]: "a" }, textPart("Hi")] }]) : [];
  if (kind !== "key" || text === "role" || text === "content") return [];
  const change = /^\w+$/.test(text) ? { [text]: "Note" } : { content: `One ${text} two` };
  return chats([{ ...SYSTEM, ...change }, USER], [{ ...USER, ...change }], [USER, { ...ASSISTANT, ...change }]);
}

/** What `check` tries a template on, since that is where templates get repaired. */
function delicateRequests(subject: Subject): Request[] {
  const { questions, answers, calls, results } = turnsFor(subject);
  const turns = [questions, answers, calls, results].flatMap(([, second]) => second ?? []);
  const starts = [[], [answers[0]], ...(results.length ? [[calls[0], results[0]]] : [])];
  const orders = starts.flatMap((start) =>
    turns.flatMap((next) =>
      next === results[1] && start.at(-1) !== results[0]
        ? []
        : requestOf(subject, [questions[0], ...start, next], { add_generation_prompt: true }),
    ),
  );
  const varied = variationsFor(subject).flatMap((series) => series.map((variation) => variation.varied));
  const schemas = schemaSamples().map((tool) => ({ messages: [USER], tools: [{ type: "function", function: tool }] }));
  const withoutCalls = { messages: [USER, { ...ASSISTANT, tool_calls: [] }] };
  return [...orders, ...varied, withoutCalls, ...schemas].map(inPlainWords);
}

/** The usual ones come first. */
export function generatedRequests(definitions: Definition[]): Request[] {
  const isolated = definitions.flatMap((definition) =>
    definition.sources.map((source) => ({ ...definition, sources: [source] })),
  );
  const lists = isolated.map((definition) => {
    const subject = new Subject(definition, compileDefinition(definition), outlineOf(definition));
    const { prober, outline, samples: ordinary } = subject;
    const words = [...new Map(subject.words.map((word) => [`${word.kind} ${word.text}`, word])).values()].slice(
      0,
      MOST_WORDS,
    );
    // A switch may act only on tools or on reasoning.
    const switches = outline.variables.filter(
      (name) => !/^(?:messages|tools|documents|add_generation_prompt)$|_token$/.test(name),
    );
    const switched = switches
      .slice(0, 8)
      .flatMap((name) => [true, false].flatMap((value) => ordinary.map((request) => ({ ...request, [name]: value }))));
    const unusual = unusualRequests(prober, switches);
    const suggested = words.flatMap((word) => requestsFor(word, outline.variables));
    return [[...ordinary, ...delicateRequests(subject)], [...suggested, ...switched], unusual];
  });
  const [usual, rare, odd] = [0, 1, 2].map((rank) => lists.flatMap((list) => list[rank]));
  const all = [...PLAIN, ...usual, LONG, ...rare, ...odd];
  return [...new Map(all.map((request) => [JSON.stringify(request), request])).values()];
}
