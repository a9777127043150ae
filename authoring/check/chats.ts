// The turns from which the rules on a chat's structure build their samples.

import { sampleCall, sampleResult } from "../../chat/probe/calls.ts";
import { capabilitiesOf } from "../../chat/probe/capabilities.ts";
import { ask } from "../../chat/probe/content.ts";
import { answer } from "../../chat/probe/messages.ts";
import { ANSWER, FOLLOW_UP, IDS, KEYS, PREAMBLE, QUESTION, RESULT, VALUES } from "../../chat/probe/words.ts";
import type { Message, Request } from "../../runtime/chat/request.ts";
import type { Subject } from "./subject.ts";

/** A message, and a word of it by which it is found in a prompt. */
export interface Turn {
  message: Message;
  word: string;
}

/** Turns of one kind come in twos. There are no calls or results for a template that doesn't print them. */
export interface Turns {
  questions: Turn[];
  answers: Turn[];
  calls: Turn[];
  results: Turn[];
}

export function turnsFor({ prober, withTools }: Subject): Turns {
  const { callForm, resultForms } = capabilitiesOf(withTools);
  const calls = VALUES.map((word, index) => ({
    message: sampleCall(withTools, [{ [KEYS[0]]: word }], [IDS[index]]),
    word,
  }));
  const results = IDS.map((id, index) => ({
    message: { ...sampleResult(withTools, index), name: sampleResult(withTools).name, tool_call_id: id },
    word: RESULT + index,
  }));
  return {
    questions: [QUESTION, FOLLOW_UP].map((word) => ({ message: ask(prober, word), word })),
    answers: [ANSWER, PREAMBLE].map((word) => ({ message: answer(prober, word), word })),
    calls: callForm ? calls : [],
    results: callForm && resultForms ? results : [],
  };
}

/** Tools are on offer if the chat has a call or a result. */
export function requestOf(subject: Subject, turns: Turn[], rest: Partial<Request> = {}): Request {
  const messages = turns.map(({ message }) => message);
  const usesTools = messages.some((message) => message.tool_calls || message.tool_call_id);
  return subject.request(messages, rest, usesTools ? subject.withTools : subject.prober);
}

/** What a prompt holds between two turns' words, from its start or to its end. Undefined if it lacks either word. */
export function textBetween(prompt: string, first: Turn | undefined, second?: Turn): string | undefined {
  const end = second ? prompt.lastIndexOf(second.word) : prompt.length;
  const start = first ? prompt.lastIndexOf(first.word, end) : 0;
  return prompt && start >= 0 && end >= 0 ? prompt.slice(start + (first?.word.length ?? 0), end) : undefined;
}
