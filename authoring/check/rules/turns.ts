// How an assistant's turn starts and ends.

import { ask } from "../../../chat/probe/content.ts";
import { leadingMarker, markersIn, sharedStart } from "../../../chat/probe/markers.ts";
import { answer } from "../../../chat/probe/messages.ts";
import { ANSWER, FOLLOW_UP, QUESTION, THOUGHT } from "../../../chat/probe/words.ts";
import type { PromptTokenizer } from "../../../inference/tokenizer/chat-tokenizer.ts";
import type { Message } from "../../../runtime/chat/request.ts";
import type { Diagnostic } from "../finding.ts";
import { inPlainWords, type Subject } from "../subject.ts";

/** Some templates end a prompt with a task of their own. */
const INSTRUCTION = /(?:\p{L}+,? ){8}/u;
/** A token that is named as an opener has a partner that should close the turn. */
const OPENER = /start|begin/i;
const MOST_KEYS = 40;

const shown = (text: string): string => JSON.stringify(text.length > 60 ? `…${text.slice(-60)}` : text);

/** What the template prints after one word of a chat, up to another or to the end. */
function printedAfter(
  subject: Subject,
  chat: Message[],
  word: string,
  until?: string,
  prompted = false,
): string | undefined {
  const outcome = subject.outcome(subject.request(chat, { add_generation_prompt: prompted }));
  if (typeof outcome !== "string" || !outcome.includes(word)) return undefined;
  const rest = outcome.slice(outcome.lastIndexOf(word) + word.length);
  return !until ? rest : rest.includes(until) ? rest.slice(0, rest.indexOf(until)) : undefined;
}

/** Past what they share, one may open reasoning or name a channel where the other doesn't. That starts with a marker. */
function startsAlike(prompt: string, header: string): boolean {
  const shared = sharedStart(prompt, header);
  const [more, rest] = [prompt.slice(shared), header.slice(shared)];
  // A space after "Assistant:" is part of the reply's first token. A prompt may also leave the addressee to the model.
  if (!more) return /^ ?$/.test(rest) || leadingMarker(rest) > 0 || /^(?:\W|\w )\w/.test(prompt.slice(-1) + rest);
  if (!rest) return leadingMarker(more) > 0 || (/\n$/.test(header) && /\p{L}/u.test(more));
  return [more, rest].every(leadingMarker) && /think|thought|reason|channel/i.test(more + rest);
}

export function generationPromptDiagnostics(subject: Subject): Diagnostic[] {
  const { prober } = subject;
  const [question, reply] = [ask(prober), answer(prober)];
  const [plain, prompt] = [false, true].map((prompted) =>
    printedAfter(subject, [question], QUESTION, undefined, prompted),
  );
  const headers = [
    [question, reply],
    [question, reply, ask(prober, FOLLOW_UP)],
  ].flatMap((chat) => printedAfter(subject, chat, QUESTION, ANSWER) ?? []);
  if (prompt === undefined || prompt === plain || !headers.length || INSTRUCTION.test(prompt)) return [];
  // The turn that the prompt opens may be one with reasoning, or with a field that is printed in its header.
  const keys = new Set(subject.words.flatMap(({ kind, text }) => (kind === "key" && !(text in reply) ? text : [])));
  const replies = [
    answer(prober, `<think>\n${THOUGHT}\n</think>${ANSWER}`),
    ...[...keys].slice(0, MOST_KEYS).map((key) => ({ ...reply, [key]: THOUGHT })),
  ];
  const opensAnother = (): boolean =>
    replies.some((one) => printedAfter(subject, [question, one], QUESTION, THOUGHT) === prompt);
  if (headers.some((header) => startsAlike(prompt, header)) || opensAnother()) return [];
  const request = subject.request([question], { add_generation_prompt: true });
  const from = plain !== undefined && headers[0].startsWith(plain) && prompt.startsWith(plain) ? plain.length : 0;
  const message = `The generation prompt is ${shown(prompt.slice(from))}, but an assistant's turn starts with ${shown(headers[0].slice(from))}`;
  const at = subject.placeOf(request, (text) => text.length - 1) ?? subject.mention("add_generation_prompt") ?? 0;
  return [{ at, severity: "warning", rule: "prompt-mismatch", message, request: inPlainWords(request) }];
}

export function endTokenDiagnostics(subject: Subject, tokenizer: PromptTokenizer | undefined): Diagnostic[] {
  const { prober, definition } = subject;
  const chat = [ask(prober), answer(prober), ask(prober, FOLLOW_UP)];
  const [last, gap] = [printedAfter(subject, chat.slice(0, 2), ANSWER), printedAfter(subject, chat, ANSWER, FOLLOW_UP)];
  if (last === undefined) return [];
  const endTokens = tokenizer?.statedEndTokens.flatMap((id) => tokenizer.vocabulary.tokenOf(id) ?? []) ?? [];
  const tokensIn = (text: string): string[] => {
    const known = [...endTokens, ...Object.values(definition.specialTokens ?? {})].filter(
      (token) => token.trim() && text.includes(token),
    );
    const symbols = text.match(/\[[^\s\w]?\w+[^\s\w]+|\p{Co}/gu) ?? [];
    return [...new Set([...markersIn(text), ...known, ...(markersIn(text).length ? [] : symbols)])].sort(
      (a, b) => text.indexOf(a) - text.indexOf(b),
    );
  };
  const request = subject.request(chat.slice(0, 2));
  function say(message: string, token?: string): Diagnostic[] {
    const place = token && subject.placeOf(request, (text) => text.indexOf(token, text.lastIndexOf(ANSWER)));
    const at = place || subject.words.findLast(({ text, kind }) => kind === "role" && text === "assistant")?.at;
    return [{ at: at ?? 0, severity: "warning", rule: "end-token", message, request: inPlainWords(request) }];
  }
  // Where no turn has an end of its own, the next turn's first token is what the model stops at.
  const closesQuestion = tokensIn(printedAfter(subject, chat.slice(0, 1), QUESTION) ?? "").length > 0;
  const next = tokensIn(gap ?? "").slice(0, 1);
  const stops = next.filter((token) => endTokens.includes(token) || !OPENER.test(token));
  const ending = tokensIn(last).length || closesQuestion ? tokensIn(last) : stops;
  const endsLater = stops.filter(
    (token) => !subject.prober.render([chat[0]])?.split(QUESTION)[0].includes(token) || endTokens.includes(token),
  );
  if (!ending.length) {
    if (endsLater.length) return say(`The last of the assistant's turns lacks ${endsLater[0]}, which ends the others`);
    return say("An assistant's turn has no end token, so a model trained on it doesn't learn to stop");
  }
  if (endTokens.length && ![...ending, ...next].some((token) => endTokens.includes(token))) {
    // eos_token_id holds ids, so a marker that the vocabulary lacks can't be added to it.
    const isToken = tokenizer?.vocabulary.idOf(ending[0]) !== undefined;
    const step = isToken ? "Add it to eos_token_id in generation_config.json" : "End the turn with one of those";
    const remedy = `${step}, or replies will run on`;
    return say(
      `An assistant's turn ends with ${ending[0]}, but the model's end tokens are ${endTokens.join(", ")}. ${remedy}`,
      ending[0],
    );
  }
  return [];
}
