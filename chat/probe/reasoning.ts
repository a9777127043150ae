// Where a template looks for an assistant's reasoning, and the markers with which it sets that apart from the answer.
import type { Message } from "../../runtime/chat/request.ts";
import type { Fields } from "../../runtime/values/fields.ts";
import { REASONING_FIELDS } from "../model/read.ts";
import { printsAll, renderTurn, sampleCall, sampleResult } from "./calls.ts";
import { ask, textPart } from "./content.ts";
import { fromEachMarker, markersIn } from "./markers.ts";
import { answer, instruct } from "./messages.ts";
import type { Prober } from "./prober.ts";
import { renderChat } from "./tools.ts";
import { ANSWER, FOLLOW_UP, PREAMBLE, RESULT, SAMPLE, THOUGHT } from "./words.ts";

/** The variables that most often switch reasoning on, for templates that print it only then. */
export const THINKING: Fields = { enable_thinking: true, thinking: true };

function fieldPrintedIn(prober: Prober, ...messages: Message[]): string | undefined {
  // With a `thinking` of its own, a message's `reasoning_content` shows only where the template reads that name.
  const printsIn = (message: Message, field: string): boolean => {
    const given = { ...message, ...(field === "reasoning_content" && { thinking: SAMPLE }), [field]: THOUGHT };
    return [{}, THINKING].some((rest) => renderTurn(prober, [given], rest)?.includes(THOUGHT));
  };
  return messages.map((message) => REASONING_FIELDS.find((field) => printsIn(message, field))).find(Boolean);
}

export const reasoningField = (prober: Prober): string | undefined =>
  fieldPrintedIn(prober, answer(prober), sampleCall(prober));

export const callReasoningField = (prober: Prober): string | undefined =>
  fieldPrintedIn(prober, sampleCall(prober)) ?? prober.learn(reasoningField);

export function takesReasoningWithPreamble(prober: Prober): boolean {
  const field = prober.learn(callReasoningField) as string;
  const message = { ...sampleCall(prober), ...answer(prober, PREAMBLE), [field]: THOUGHT };
  return printsAll(prober, [PREAMBLE], [message, sampleResult(prober)]);
}

export function keepsReasoningBeforeCall(prober: Prober): boolean {
  const message = { ...answer(prober), [prober.learn(reasoningField) ?? SAMPLE]: THOUGHT };
  return printsAll(prober, [THOUGHT], [message, sampleCall(prober), sampleResult(prober)]);
}

/** A user's turn makes many templates drop the reasoning before it, or move the tools down to it. */
export function rolesAfterResult(prober: Prober): string[] {
  const call = { ...sampleCall(prober), [prober.learn(callReasoningField) ?? SAMPLE]: THOUGHT };
  const around = (...more: Message[]): string[] =>
    renderChat(prober, [ask(prober), call, sampleResult(prober), ...more], THINKING)?.split(RESULT) ?? [];
  return [instruct(prober), ask(prober, SAMPLE)].flatMap((message) => {
    const [before, after] = around(message);
    return after?.includes(SAMPLE) && before === around()[0] ? message.role : [];
  });
}

const THINKING_PART: Fields = { type: "thinking", thinking: THOUGHT };

export function printsThinkingPart(prober: Prober): boolean {
  const text = renderTurn(prober, [{ role: "assistant", content: [THINKING_PART, textPart(ANSWER)] }]) ?? "";
  return text.includes(THOUGHT) && text.includes(ANSWER) && !/type\\?['"]\s*:/.test(text);
}

/** What stands before a sample's reasoning and after it, with reasoning switched on if it takes that. */
export function aroundThought(render: (variables: Fields) => string | undefined): string[] | undefined {
  return [{}, THINKING].map((variables) => render(variables)?.split(THOUGHT)).find((parts) => parts?.length === 2);
}

/** What the template prints from the question to an answer's reasoning, and from there to its text. */
export function aroundReasoning(prober: Prober): string[] | undefined {
  const field = prober.learn(reasoningField);
  const message = field
    ? { ...answer(prober), [field]: THOUGHT }
    : prober.learn(printsThinkingPart) && { role: "assistant", content: [THINKING_PART, textPart(ANSWER)] };
  return message ? aroundThought((variables) => renderTurn(prober, [message], variables)?.split(ANSWER)[0]) : undefined;
}

const promptWith = (prober: Prober, variables?: Fields): string =>
  renderTurn(prober, [], { ...variables, add_generation_prompt: true }) ?? "";

/** Some templates print no reasoning, but open it in the prompt or cut it from earlier turns. */
export function impliedReasoning(prober: Prober): [opener: string, closer: string] | undefined {
  const prompts = [THINKING, { enable_thinking: false, thinking: false }, {}].map((one) => promptWith(prober, one));
  const plain = renderTurn(prober, [answer(prober), ask(prober, FOLLOW_UP)]) ?? "";
  const mentioned = prober.markers.filter((marker) => marker[1] === "/");
  const opened = prompts
    .flatMap((prompt) => markersIn(prompt).slice(-1))
    .filter((marker) => marker[1] !== "/")
    .map((marker) => `${marker[0]}/${marker.slice(1)}`);
  for (const closer of new Set([...mentioned, ...opened])) {
    const opener = closer.replace("/", "");
    const history = renderTurn(prober, [answer(prober, opener + THOUGHT + closer + ANSWER), ask(prober, FOLLOW_UP)]);
    const isCut = history?.includes(ANSWER) && !history.includes(THOUGHT);
    // A marker that stands before a plain answer too is part of its header.
    const [header, rest = ""] = plain.split(ANSWER);
    const isHeader = (header.includes(opener) && !header.includes(closer)) || rest.includes(closer);
    const isPrompted = !isHeader && prompts.some((prompt) => markersIn(prompt).slice(-2).includes(opener));
    if (isCut || (isPrompted && !opener.includes("|"))) return [opener, closer];
  }
  return undefined;
}

const inline = (opener: string, closer: string, text: string): string => `${opener}\n${THOUGHT}\n${closer}\n\n${text}`;

export function ownReasoningTags(prober: Prober): [opener: string, closer: string] | undefined {
  const tags = !prober.learn(reasoningField) && !prober.learn(printsThinkingPart) && prober.learn(impliedReasoning);
  if (!tags) return undefined;
  const text = renderTurn(prober, [answer(prober, inline(...tags, ANSWER))]) ?? "";
  return [THOUGHT, ...tags].every((word) => text.split(word).length === 2) ? tags : undefined;
}

export interface InlineReasoning {
  /** Any of these may start the text. The longest is first. */
  openers: string[];
  closer: string;
  /** Any of these may stand between the closer and the answer, or start a text that has no reasoning. */
  answerOpeners: string[];
  /** The markers that end a turn, with which a raw reply may end. */
  endings: string[];
  /** Whether the generation prompt opens the reasoning, so that a reply has only the closer. */
  isOpenedByPrompt: boolean;
  /** Whether the template prints such a text as it prints reasoning that it is given apart, in an answer and beside a call. */
  isPrintedAlike: [inAnswer: boolean, besideCall: boolean];
}

export function inlineReasoning(prober: Prober): InlineReasoning[] {
  const own = prober.learn(aroundReasoning) ?? prober.learn(impliedReasoning) ?? ["", ""];
  const endings = [[], [ask(prober, FOLLOW_UP)]].flatMap((after) =>
    markersIn(renderTurn(prober, [answer(prober), ...after])?.split(ANSWER)[1] ?? "").slice(0, 1),
  );
  const [lastPrompted] = markersIn(promptWith(prober)).slice(-1);
  return [own, ["<think>", "</think>"]].flatMap((around, place) => {
    const [openers, [closing, ...answerOpeners]] = around.map((text) => fromEachMarker(text).map((one) => one.trim()));
    const [closer] = markersIn(closing ?? "");
    if (!closer || !openers.length || (place && own[1].trim() === closer)) return [];
    const opener = openers.at(-1) as string;
    const isAlike = (message: Message, field: string | undefined, text: string): boolean => {
      const apart = field ? { [field]: THOUGHT } : { content: [THINKING_PART, textPart(text)] };
      const [given, within] = [apart, answer(prober, inline(opener, closer, text))].map((fields) =>
        renderTurn(prober, [{ ...message, ...fields }])?.replace(/\s/g, ""),
      );
      return !(field || prober.learn(printsThinkingPart)) || !given?.includes(THOUGHT) || given === within;
    };
    const isPrintedAlike: [boolean, boolean] = [
      isAlike(answer(prober), prober.learn(reasoningField), ANSWER),
      isAlike(sampleCall(prober), prober.learn(callReasoningField), ""),
    ];
    return { openers, closer, answerOpeners, endings, isOpenedByPrompt: opener.includes(lastPrompted), isPrintedAlike };
  });
}
