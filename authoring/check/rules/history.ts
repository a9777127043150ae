// What a template does to earlier turns as a chat goes on.

import { capabilitiesOf } from "../../../chat/probe/capabilities.ts";
import { leadingMarker, markersIn, sharedStart } from "../../../chat/probe/markers.ts";
import { answer, instruct } from "../../../chat/probe/messages.ts";
import { THINKING } from "../../../chat/probe/reasoning.ts";
import { ANSWER, SAMPLE, THOUGHT } from "../../../chat/probe/words.ts";
import type { Request } from "../../../runtime/chat/request.ts";
import type { Fields } from "../../../runtime/values/fields.ts";
import { requestOf, type Turn, type Turns, textBetween } from "../chats.ts";
import type { Diagnostic } from "../finding.ts";
import type { Subject } from "../subject.ts";

const COST = "A longer chat's prompt doesn't start with the shorter one's";
const MOST_SWITCHES = 8;

/** A chat, the turns that are then added, and the request's variables. */
type Growth = [start: Turn[], more: Turn[], rest?: Fields];

/** How a prompt ends may change as the chat goes on; what stands up to the end of its last message should not. */
function rewriteIn(subject: Subject, [start, more, rest]: Growth): Pick<Diagnostic, "at" | "request"> | undefined {
  const { word } = start.at(-1) as Turn;
  const longer = requestOf(subject, [...start, ...more], rest);
  const shorterThan = (request: Request): Request => ({
    ...request,
    messages: request.messages.slice(0, -more.length),
  });
  const changeIn = (request: Request): number | undefined => {
    const [now, later] = [shorterThan(request), request].map((one) => subject.prompt(one));
    const kept = now.slice(0, now.indexOf(word) + word.length);
    return now.includes(word) && later && !later.startsWith(kept) ? sharedStart(now, later) : undefined;
  };
  const offset = changeIn(longer);
  if (offset === undefined) return undefined;
  // The text that is at fault is in the prompt which has more before the word.
  const [fuller] = [shorterThan(longer), longer].sort(
    (a, b) => subject.prompt(b).indexOf(word) - subject.prompt(a).indexOf(word),
  );
  const changed = subject.prompt(fuller).slice(offset).trimStart();
  const at =
    subject.printerOf(fuller, changed.slice(0, leadingMarker(changed)) || changed.split(/\s|<|(?=zq)/)[0], word) ?? 0;
  return { at, request: subject.smallest(longer, (one) => changeIn(one) !== undefined) };
}

function firstRewrite(
  subject: Subject,
  growths: Growth[],
  severity: Diagnostic["severity"],
  what: string,
): Diagnostic[] {
  for (const growth of growths) {
    const found = rewriteIn(subject, growth);
    if (found) return [{ ...found, severity, rule: "rewrites-history", message: `${what}. ${COST}` }];
  }
  return [];
}

const withThought = ({ message, word }: Turn, field: string): Turn => ({
  message: { ...message, [field]: THOUGHT },
  word,
});

function rewritesOfAnswers(subject: Subject, { questions, answers }: Turns, hasReasoning: boolean): Diagnostic[] {
  const { prober } = subject;
  const [[question, followUp], [reply, second]] = [questions, answers];
  const field = capabilitiesOf(prober).reasoningField;
  const inline = { message: answer(prober, `<think>\n${THOUGHT}\n</think>\n\n${ANSWER}`), word: ANSWER };
  const thoughtful = [{}, THINKING].flatMap((rest) =>
    [field ? withThought(reply, field) : inline, reply].map((turn): Growth => [[question, turn], [followUp], rest]),
  );
  const note = firstRewrite(
    subject,
    hasReasoning ? thoughtful : [],
    "note",
    "Rewrites earlier turns, to drop their reasoning",
  );
  if (note.length) return note;
  const system = { message: instruct(prober), word: SAMPLE };
  const plain: Growth[] = [
    [[question, reply], [followUp]],
    [
      [system, question],
      [second, followUp],
    ],
    [[system, question, reply], [followUp]],
  ];
  return firstRewrite(subject, plain, "warning", "Rewrites earlier turns");
}

/** Between two of the user's turns nothing has reason to change, but an answer may end the need for reasoning. */
function rewritesOfRounds(subject: Subject, { questions: [question], answers, calls, results }: Turns): Diagnostic[] {
  if (!results.length) return [];
  const field = capabilitiesOf(subject.withTools).callReasoningField;
  const growths = [calls[0], ...(field ? [withThought(calls[0], field)] : [])].flatMap((call): Growth[] => [
    [[question, call], [results[0]]],
    [
      [question, call, results[0]],
      [calls[1], results[1]],
    ],
  ]);
  growths.push([[question, calls[0], results[0]], [answers[0]]]);
  return firstRewrite(subject, growths, "warning", "Rewrites earlier text after a tool's result");
}

export function rewriteDiagnostics(subject: Subject, turns: Turns, hasReasoning: boolean): Diagnostic[] {
  const [ofAnswers] = rewritesOfAnswers(subject, turns, hasReasoning);
  const [ofRounds] = rewritesOfRounds(subject, turns);
  const isSame = ofAnswers?.severity === "warning" && ofAnswers.at === ofRounds?.at;
  return [ofAnswers, isSame ? undefined : ofRounds].filter((one) => one !== undefined);
}

/**
 * Some formats have an empty block in every earlier answer: in place of its reasoning, or as their prompt has when thinking
 * is off. That is only a note, and nothing if the prompt has the block unasked. Elsewhere the model never wrote one.
 */
export function emptyReasoningDiagnostics(
  subject: Subject,
  { questions, answers, calls, results }: Turns,
): Diagnostic[] {
  const [question, followUp] = questions;
  const tags = capabilitiesOf(subject.withTools).inlineReasoning.map(({ openers, closer }) => [
    // A marker such as <|sep|> may start any text, so the opener goes back to where it names reasoning.
    openers.findLast((opener) => /think|thought|reason|analysis/i.test(opener)) ?? (openers.at(-1) as string),
    closer,
  ]);
  const squeezed = (text = ""): string => text.replace(/\s/g, "");
  const tagsIn = (request: Request, turn?: Turn): string[] | undefined => {
    const gap = squeezed(textBetween(subject.prompt(request), question, turn));
    return tags.find((pair) => gap.includes(squeezed(pair.join(""))));
  };
  const isPrompted = (rest: Fields): boolean =>
    !!tagsIn(requestOf(subject, [question], { ...rest, add_generation_prompt: true }));
  const names = subject.outline.variables.filter((name) => /think|reason/i.test(name)).slice(0, MOST_SWITCHES);
  const settings: Fields[] = [{}, ...names.flatMap((name) => [{ [name]: true }, { [name]: false }])];
  const past = [question, answers[0], followUp];
  const chats = [past, ...(results.length ? [[question, calls[0], results[0]]] : [])];
  const thoughtful = past.with(
    1,
    withThought(past[1], capabilitiesOf(subject.prober).reasoningField ?? "reasoning_content"),
  );
  const isEmpty = (chat: Turn[]): boolean => !!tagsIn(requestOf(subject, chat), chat[1]);
  const isFormat = isEmpty(past) && (isEmpty(thoughtful) || settings.some(isPrompted));
  for (const rest of settings) {
    for (const chat of chats) {
      const request = requestOf(subject, chat, rest);
      const pair = tagsIn(request, chat[1]);
      if (!pair || isPrompted(rest)) continue;
      const at = subject.printerOf(request, markersIn(pair[0])[0], chat[1].word);
      return [
        {
          at: at ?? 0,
          severity: isFormat ? "note" : "warning",
          rule: "empty-reasoning",
          message: `An earlier ${chat === past ? "answer" : "call"} that has no reasoning gets an empty ${pair.join("")}`,
          request: subject.smallest(request, (one) => !!tagsIn(one, chat[1])),
        },
      ];
    }
  }
  return [];
}
