// Which added tokens are guarded under a template, and who may write each.

import type { Author } from "../../chat/model/roles.ts";
import { afterResult, beforeResult, renderTurn, sampleCall } from "../../chat/probe/calls.ts";
import { capabilitiesOf } from "../../chat/probe/capabilities.ts";
import { ask } from "../../chat/probe/content.ts";
import { answer } from "../../chat/probe/messages.ts";
import type { Prober } from "../../chat/probe/prober.ts";
import { THINKING } from "../../chat/probe/reasoning.ts";
import { renderChat } from "../../chat/probe/tools.ts";
import { SAMPLE, THOUGHT } from "../../chat/probe/words.ts";
import { literalsIn } from "../../chat/reply/format/tree.ts";
import { replyFormat } from "../../chat/reply/learn/format.ts";
import { definitionOf, type Template } from "../../runtime/chat/template.ts";
import { type AddedToken, looksLikeMarker } from "./added-tokens.ts";
import { textOf } from "./template-text.ts";
import { Markers, probersOf, turnBoundaries } from "./turn-tokens.ts";

// Templates build tokens around these, as in '<|' + role + '|>'. Any other name could spell any token.
export const USUAL_ROLES: string[] =
  "system developer user assistant tool function ipython observation environment human model bot chatbot".split(" ");
export const PART_TYPES: string[] =
  "text image audio video file document image_url audio_url video_url input_audio".split(" ");

/** What `emulateTools` writes and reads for a template that prints no calls. */
const EMULATED = { reply: "<tool_call></tool_call>", around: "<tools></tools><tool_response></tool_response>" };

/** The texts of the format that an assistant writes. */
export function replyTexts(prober: Prober): string[] {
  const { text, reasoning, calls, unprinted } = prober.learn(replyFormat);
  return literalsIn([text, reasoning, calls, unprinted]);
}

/** What the template prints around the tools on offer, a call and its result. */
export function toolTexts(prober: Prober): string[] {
  return [renderChat(prober, [ask(prober)]) ?? "", beforeResult(prober), afterResult(prober)];
}

/** Renderings that show the tokens that a template builds from parts. */
export function sampleTexts(prober: Prober): string[] {
  const question = ask(prober);
  const thoughtful = { ...answer(prober), reasoning_content: THOUGHT };
  return [
    ...USUAL_ROLES.flatMap((role) => [
      prober.render([{ ...question, role }, question]),
      prober.render([question, { ...question, role }]),
    ]),
    ...PART_TYPES.map((type) => prober.render([{ role: "user", content: [{ type, [type]: SAMPLE }] }])),
    prober.render([question], { documents: [{ title: SAMPLE, text: SAMPLE }] }),
    ...[{}, THINKING].map((variables) => renderTurn(prober, [thoughtful], variables)),
    renderTurn(prober, [sampleCall(prober)]),
  ].map((text) => text ?? "");
}

export interface ControlOptions {
  /** The config's `chat_control_tokens`, which stand in for those that the template prints and reads. */
  listed?: readonly string[];
  /** Tokens that no data may write. */
  reserved?: readonly string[];
}

export class ControlTokenRules {
  readonly tokens: AddedToken[];
  readonly #template: Template;
  readonly #added: readonly AddedToken[];
  readonly #reserved: readonly string[];
  /** The model's special tokens, which no data writes unless the template shows them to stand inside a turn. */
  readonly #special: Set<AddedToken>;
  #writers: Map<string, Author[]> | undefined;

  /** Sets `control` on the tokens that are guarded although the tokenizer doesn't mark them special. */
  constructor(template: Template, added: readonly AddedToken[], { listed, reserved = [] }: ControlOptions = {}) {
    this.#template = template;
    this.#added = added;
    this.#reserved = reserved;
    this.#special = new Set(added.filter(({ control }) => control));
    if (added.some((token) => !token.control && looksLikeMarker(token))) {
      for (const token of turnBoundaries(template, added)) token.control = true;
      for (const token of listed ? [] : this.#printedOrRead()) token.control = true;
    }
    const named = new Set([...reserved, ...(listed ?? []).filter((text) => text.trim())]);
    for (const token of added) token.control ||= named.has(token.content);
    this.tokens = added.filter(({ control }) => control);
  }

  #printedOrRead(): AddedToken[] {
    const markers = new Markers(this.#added);
    const probed = probersOf(this.#template).flatMap((prober) => [
      ...[replyTexts, toolTexts, sampleTexts].flatMap((question) => prober.learn(question)),
      ...(prober.hasTools && !capabilitiesOf(prober).callForm ? Object.values(EMULATED) : []),
    ]);
    return [...textOf(this.#template).literals, ...probed].flatMap((text) => markers.in(text));
  }

  #findWriters(): Map<string, Author[]> {
    const template = this.#template;
    const markers = new Markers(this.#added);
    const probers = probersOf(template);
    const tokensIn = (texts: string[]): AddedToken[] => texts.flatMap((text) => markers.in(text));
    const learnt = (question: (prober: Prober) => string[]): AddedToken[] =>
      tokensIn(probers.flatMap((prober) => prober.learn(question)));
    const spelled = new Set(tokensIn(textOf(template).literals));
    // A token that the template builds around a role opens a turn.
    const built = new Set(learnt(sampleTexts).filter((token) => !spelled.has(token)));
    const plain = this.tokens.filter((token) => !this.#special.has(token) && !built.has(token));
    const writers = new Map<string, Author[]>();
    for (const { content } of [...plain, ...learnt(toolTexts), ...markers.in(EMULATED.around)])
      writers.set(content, ["instruction"]);
    // A template that prints no calls may still teach them, or spell them where no chat leads. They then stand in the
    // assistant's text.
    const shown = new Set([...learnt(sampleTexts), ...learnt(toolTexts)]);
    const unshown = plain.filter((token) => spelled.has(token) && !shown.has(token));
    const taught = probers.flatMap((prober) =>
      prober.hasTools && !capabilitiesOf(prober).callForm
        ? [...markers.inProse(renderChat(prober, [ask(prober)])), ...unshown]
        : [],
    );
    const aroundResults = markers.in(EMULATED.around);
    const ofCalls = [...taught.filter((token) => !aroundResults.includes(token)), ...markers.in(EMULATED.reply)];
    for (const { content } of [...learnt(replyTexts), ...ofCalls]) writers.set(content, ["instruction", "assistant"]);

    const { bos_token, eos_token, pad_token } = definitionOf(template).specialTokens ?? {};
    const endings = tokensIn(probers.flatMap((prober) => prober.learn(replyFormat).endings.all));
    for (const { content } of [...turnBoundaries(template, this.#added), ...endings]) writers.delete(content);
    for (const content of [bos_token, eos_token, pad_token, ...this.#reserved]) writers.delete(content);
    return writers;
  }

  mayWrite(author: Author, token: string): boolean {
    if (author === "adapt" || author === "data") return author === "adapt";
    this.#writers ??= this.#findWriters();
    return this.#writers.get(token)?.includes(author) ?? false;
  }
}
