// Replies as a template prints them, each with its prompt and the message that it stands for.
import { callForm, sampleCall, sampleResult } from "../../../chat/probe/calls.ts";
import { ask } from "../../../chat/probe/content.ts";
import { answer } from "../../../chat/probe/messages.ts";
import type { Prober } from "../../../chat/probe/prober.ts";
import { proberOf } from "../../../chat/probe/prober.ts";
import { THINKING } from "../../../chat/probe/reasoning.ts";
import { renderChat } from "../../../chat/probe/tools.ts";
import { ANSWER, IDS, NAMES, QUESTION, RESULT, THOUGHT } from "../../../chat/probe/words.ts";
import { replyProber } from "../../../chat/reply/emulated.ts";
import { endsWithUnits, sharedEnd } from "../../../chat/reply/format/pattern.ts";
import { literalText, type ReplyFormat } from "../../../chat/reply/format/tree.ts";
import { replyFormat } from "../../../chat/reply/learn/format.ts";
import type { Message } from "../../../runtime/chat/request.ts";
import type { Template } from "../../../runtime/chat/template.ts";
import type { Fields } from "../../../runtime/values/fields.ts";

export interface Sample {
  what: string;
  prompt: string;
  /** The end of the prompt, from the last message's text on. */
  header: string;
  reply: string;
  message: { content: string; reasoning: string; calls: { name: string; arguments: Fields }[] };
}

export interface Draft {
  what: string;
  /** Each of these holds the probes' word for it, by which it is found. */
  content?: string;
  reasoning?: string;
  calls?: Fields[];
}

const TEXTS = { code: '  if (a < b) {\n\tsay("it\'s \\ é");\n}, [1]\n', digits: "007", word: "true" };
const TYPED = { count: 3, ratio: -1.5, flag: false, list: ["a", 2, true], nested: { items: [{ a: "b" }, { c: [1] }] } };
export const PARAMETER_TYPES: Record<string, string> = {
  ...{ code: "string", digits: "string", word: "string", count: "integer", ratio: "number", flag: "boolean" },
  ...{ list: "array", nested: "object", nothing: "null" },
};

const DRAFTS: Draft[] = [
  { what: "an answer", content: `${ANSWER} [1], {"a": 2}\n\nb]` },
  { what: "an answer in JSON", content: `{"name": "${ANSWER}"}` },
  { what: "an answer that is a list", content: `[{"name": "${ANSWER}"}]` },
  { what: "an answer with reasoning", content: ANSWER, reasoning: `${THOUGHT}\n\nb` },
  { what: "a call", calls: [{ word: "a" }] },
  { what: "a call with no arguments", calls: [{}] },
  { what: "a call's strings", calls: [TEXTS] },
  { what: "a call's typed arguments", calls: [TYPED] },
  { what: "a null argument", calls: [{ nothing: null, count: 1 }] },
  { what: "two calls", calls: [{ word: "a" }, { count: 2 }] },
  { what: "a call beside text", content: ANSWER, calls: [{ word: "a" }] },
  { what: "a call after reasoning", reasoning: THOUGHT, calls: [{ word: "a" }] },
];
const NOT_THINKING = { enable_thinking: false, thinking: false };

function messageOf(prober: Prober, { content, reasoning, calls }: Draft): Message {
  const ids = prober.learn(callForm)?.namedById ? NAMES.map((name, index) => `functions.${name}:${index}`) : IDS;
  return {
    role: "assistant",
    ...(calls && sampleCall(prober, calls, ids)),
    ...((content || !calls) && answer(prober, content)),
    ...(reasoning && { reasoning_content: reasoning, reasoning, thinking: reasoning }),
  };
}

/** Undefined if the template doesn't print all of the draft after this prompt. */
function replyIn(
  turn: string,
  header: string,
  draft: Draft,
  format: ReplyFormat,
): Pick<Sample, "reply" | "message"> | undefined {
  const { content = "", calls = [] } = draft;
  let { reasoning = "" } = draft;
  const start = sharedEnd(turn, header);
  let reply = turn.slice(start);
  const words = [content, reasoning && THOUGHT, ...NAMES.slice(0, calls.length)];
  if (!words.every((word) => reply.includes(word))) return undefined;
  const opener = literalText(format.reasoning?.open.accepted.options.at(-1) ?? []);
  const isOpened = !!opener && endsWithUnits(header, opener);
  if (reasoning && sharedEnd(header, turn) < header.trimEnd().length) return undefined;
  if (isOpened && !endsWithUnits(turn.slice(0, start), opener)) {
    // The prompt opens reasoning that the history leaves out.
    reasoning = THOUGHT;
    reply = THOUGHT + literalText(format.reasoning?.close.options[0] ?? []) + reply;
  }
  // Some templates go on to the next header, which no model writes.
  const lastWord = Math.max(...words.map((word) => (word ? reply.lastIndexOf(word) : 0)));
  const headerAt = header.trim() ? reply.lastIndexOf(header.trim()) : -1;
  if (headerAt > lastWord) reply = reply.slice(0, headerAt);
  const named = calls.map((values, index) => ({ name: NAMES[index], arguments: values }));
  return { reply, message: { content, reasoning, calls: named } };
}

function samplesAfter(prober: Prober, chat: Message[], lastText: string, variables: Fields, drafts: Draft[]): Sample[] {
  const format = prober.learn(replyFormat);
  const after = (text?: string): string | undefined => text?.split(lastText).slice(1).at(-1);
  const prompt = renderChat(prober, chat, { ...variables, add_generation_prompt: true }) ?? "";
  const header = after(prompt);
  if (header === undefined) return [];
  return drafts.flatMap((draft) => {
    if (draft.calls && (!format.calls || !prober.hasTools)) return [];
    const turn = after(renderChat(prober, [...chat, messageOf(prober, draft)], variables));
    // Some templates print the text beside a call as its reasoning.
    const asReasoning =
      draft.calls && draft.content && messageOf(prober, { ...draft, content: "", reasoning: draft.content });
    if (asReasoning && turn === after(renderChat(prober, [...chat, asReasoning], variables))) return [];
    const printed = turn === undefined ? undefined : replyIn(turn, header, draft, format);
    return printed ? [{ what: draft.what, prompt, header, ...printed }] : [];
  });
}

/** After a question and after a tool's result, with tools and without, and with thinking on and off. */
export function samplesOf(template: Template, drafts: Draft[] = DRAFTS): Sample[] {
  const prober = replyProber(template, undefined);
  const plain = proberOf(template, {}, false);
  const round = [ask(prober), sampleCall(prober), sampleResult(prober)];
  return [{}, THINKING, NOT_THINKING].flatMap((variables) => [
    ...[prober, plain].flatMap((one) => samplesAfter(one, [ask(one)], QUESTION, variables, drafts)),
    ...(prober.learn(callForm) ? samplesAfter(prober, round, `${RESULT}0`, variables, drafts) : []),
  ]);
}
