// The requests on which two templates are compared: the usual samples, and those that each one's own words suggest.

import { textPart } from "../../chat/probe/content.ts";
import { proberOf } from "../../chat/probe/prober.ts";
import { compileDefinition } from "../../compiler/compile.ts";
import type { Message, Request } from "../../runtime/chat/request.ts";
import type { Definition } from "../../runtime/chat/template.ts";
import { outlineOf } from "../check/outline.ts";
import { ordinaryRequests, unusualRequests } from "../check/samples.ts";
import { lastNameIn, type Word, wordsIn } from "../check/words.ts";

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

/** The usual ones come first. */
export function generatedRequests(definitions: Definition[]): Request[] {
  const isolated = definitions.flatMap((definition) =>
    definition.sources.map((source) => ({ ...definition, sources: [source] })),
  );
  const lists = isolated.map((definition) => {
    const [prober, outline] = [proberOf(compileDefinition(definition), undefined, false), outlineOf(definition)];
    const words = [...new Map(wordsIn(outline).map((word) => [`${word.kind} ${word.text}`, word])).values()].slice(
      0,
      MOST_WORDS,
    );
    const ordinary = ordinaryRequests(prober);
    // A switch may act only on tools or on reasoning.
    const switches = outline.variables.filter(
      (name) => !/^(?:messages|tools|documents|add_generation_prompt)$|_token$/.test(name),
    );
    const switched = switches
      .slice(0, 8)
      .flatMap((name) => [true, false].flatMap((value) => ordinary.map((request) => ({ ...request, [name]: value }))));
    const unusual = unusualRequests(prober, switches);
    return [ordinary, [...words.flatMap((word) => requestsFor(word, outline.variables)), ...unusual, ...switched]];
  });
  const all = [...PLAIN, ...lists.flatMap(([usual]) => usual), LONG, ...lists.flatMap(([, rare]) => rare)];
  return [...new Map(all.map((request) => [JSON.stringify(request), request])).values()];
}
