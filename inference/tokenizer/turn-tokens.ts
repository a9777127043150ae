// Which of a tokenizer's added tokens open and end a template's turns, learnt by rendering small chats.

import { afterResult, beforeResult, renderTurn } from "../../chat/probe/calls.ts";
import { capabilitiesOf } from "../../chat/probe/capabilities.ts";
import { ask } from "../../chat/probe/content.ts";
import { answer, instruct } from "../../chat/probe/messages.ts";
import { type Prober, proberOf } from "../../chat/probe/prober.ts";
import { THINKING } from "../../chat/probe/reasoning.ts";
import { renderChat } from "../../chat/probe/tools.ts";
import { ANSWER, FOLLOW_UP, QUESTION, SAMPLE } from "../../chat/probe/words.ts";
import { literalsIn } from "../../chat/reply/format/tree.ts";
import { replyFormat } from "../../chat/reply/learn/format.ts";
import type { Template } from "../../runtime/chat/template.ts";
import { type AddedToken, looksLikeMarker, TokenFinder } from "./added-tokens.ts";

/** A header may name its role between two tokens. A longer text is an instruction, which only mentions tokens. */
const PROSE = /\p{L}+(?:\P{L}+\p{L}+){3}/u;
const CONTENTS = new RegExp([SAMPLE, QUESTION, ANSWER, FOLLOW_UP].join("|"), "i");

/** What an opening marker and its closing one share, as `<think>` and `</think>` or `<|channel>` and `<channel|>` do. */
const nameOf = ({ content }: AddedToken): string => content.replace(/[/|]/g, "");

const isTag = ({ content }: AddedToken): boolean => /^<\/?\w+>$/.test(content);

export class Markers {
  readonly #finder: TokenFinder;

  constructor(added: readonly AddedToken[]) {
    this.#finder = new TokenFinder(added.filter(looksLikeMarker).map((token) => [token.content, token]));
  }

  in(text = ""): AddedToken[] {
    return this.#finder.split(text).flatMap(({ token }) => token ?? []);
  }

  hasProse(text: string): boolean {
    return this.#finder.split(text).some(({ start, end, token }) => !token && PROSE.test(text.slice(start, end)));
  }

  /** Those before the text's first stretch of prose, and after its last, but for a tag that the prose itself opened. */
  atEdgesOf(text = ""): AddedToken[] {
    const sections = this.#finder.split(text);
    const isProse = sections.map(({ start, end, token }) => !token && PROSE.test(text.slice(start, end)));
    const [first, last] = [isProse.indexOf(true), isProse.lastIndexOf(true)];
    const opened = sections.slice(first + 1, last + 1).map(({ token }) => token?.content);
    const closesProse = ({ content }: AddedToken): boolean =>
      content.includes("/") && opened.includes(content.replace("/", ""));
    return sections.flatMap(({ token }, index) =>
      token && (index < first || (index > last && !closesProse(token))) ? token : [],
    );
  }

  inProse(text = ""): AddedToken[] {
    const atEdges = this.atEdgesOf(text);
    return this.in(text).filter((token) => !atEdges.includes(token));
  }

  /** Those of a part of the reply's format. */
  inFormat(part: unknown): AddedToken[] {
    return literalsIn(part).flatMap((text) => this.in(text));
  }
}

/** Tools may bring another template, or another format. */
export const probersOf = (template: Template): Prober[] =>
  [false, true].map((hasTools) => proberOf(template, {}, hasTools));

function boundariesIn(prober: Prober, markers: Markers): AddedToken[] {
  const { reasoning, calls, unprinted } = prober.learn(replyFormat);
  const chat = [ask(prober), answer(prober), ask(prober, FOLLOW_UP)];
  const renderings = [
    ...[1, 2].map((length) => renderChat(prober, chat.slice(0, length))),
    ...[{}, THINKING].map((variables) => renderChat(prober, chat, { ...variables, add_generation_prompt: true })),
    ...["system", "developer"].map((role) => renderChat(prober, [instruct(prober, SAMPLE, role), ask(prober)])),
  ];
  const [lead, trail] = renderChat(prober, [ask(prober)])?.split(QUESTION) ?? [];
  const headers = markers.in(lead);
  const ofQuestion = [...markers.atEdgesOf(lead), ...markers.in(trail)];
  // A header may open the reasoning too, whose tokens belong in the assistant's earlier messages.
  const ofReasoning = markers.inFormat(reasoning?.close).map(nameOf);
  const thinking = markers.inFormat(unprinted.reasoning);
  const isOwn = (token: AddedToken): boolean =>
    !thinking.includes(token) && (ofQuestion.includes(token) || !ofReasoning.includes(nameOf(token)));
  const ofCalls = markers.inFormat([calls?.run, calls?.close]);
  // An instruction may end with the markers that it teaches. One that makes a turn also stands where no prose does.
  const taught = [...ofCalls, ...markers.inFormat(calls?.open.own), ...markers.in(afterResult(prober))];
  const structureIn = (gap: string): AddedToken[] =>
    markers.atEdgesOf(gap).filter((token) => !taught.includes(token) || !markers.hasProse(gap));
  const ordinary = renderings.flatMap((text) => text?.split(CONTENTS).flatMap(structureIn) ?? []).filter(isOwn);

  // Tags around a tool's result make a turn only where no header does: an ordinary one, or the result's own.
  const before = markers.in(beforeResult(prober)).filter((token) => !ofCalls.includes(token));
  const after = markers.atEdgesOf(afterResult(prober)).filter(isOwn);
  if (before.some((token) => headers.includes(token)))
    return [...ordinary, ...after.slice(-1).filter((token) => !isTag(token))];
  const around = [...before, ...after];
  const hasHeader = before.some((token) => !isTag(token) && !ordinary.includes(token));
  return [...ordinary, ...around.filter((token) => !hasHeader || !isTag(token))];
}

/** The tokens with which a user could end a turn or open one. */
export function turnBoundaries(template: Template, added: readonly AddedToken[]): AddedToken[] {
  const markers = new Markers(added);
  return [...new Set(probersOf(template).flatMap((prober) => boundariesIn(prober, markers)))];
}

function endingIn(prober: Prober, markers: Markers): AddedToken[] {
  const { marker, open } = capabilitiesOf(prober).turnEnding;
  const after = (messages: number): AddedToken[] =>
    markers.in(renderTurn(prober, [answer(prober), ask(prober, FOLLOW_UP)].slice(0, messages))?.split(CONTENTS)[1]);
  const ending = after(open ? 2 : 1);
  const token = ending.find(({ content }) => content === marker) ?? ending[0];
  const { text, reasoning, calls } = prober.learn(replyFormat);
  // Some formats end the reasoning as they end the answer.
  const inner = markers.inFormat([reasoning?.close, text.open.afterReasoning, calls?.open.afterReasoning, calls?.run]);
  return token && !inner.includes(token) ? [token] : [];
}

/** The first token after a call's own, by which the model hands over to the tool. */
function callEndingIn(prober: Prober, markers: Markers): AddedToken[] {
  const { text, reasoning, calls } = prober.learn(replyFormat);
  if (!calls) return [];
  const own = markers.inFormat([calls.run.item, calls.close]);
  const token = markers.in(beforeResult(prober)).find((one) => !own.includes(one));
  const openings = [text, reasoning, calls].map((part) => [part?.open.own, part?.open.afterReasoning]);
  return token && !markers.inFormat([openings, reasoning?.close, calls.run]).includes(token) ? [token] : [];
}

/** The ids that end the assistant's turn, with a call or without, and can't stand inside one. */
export function turnEndTokens(template: Template, added: readonly AddedToken[]): number[] {
  const markers = new Markers(added);
  const probers = probersOf(template);
  // A template may end a call otherwise once it is told of tools that are built into its model.
  const calling = [...probers, proberOf(template, { builtin_tools: [] }, true)];
  return [
    ...probers.flatMap((prober) => endingIn(prober, markers)),
    ...calling.flatMap((prober) => callEndingIn(prober, markers)),
  ].map(({ id }) => id);
}
