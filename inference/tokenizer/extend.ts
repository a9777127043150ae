// Goes on from the ids of a prompt and its reply, which stay as they were sampled.
import { adaptChat } from "../../chat/adapt/adapt.ts";
import { cannotExtend, lastReplyIn, type Sequel, sequelsOf, withAnswer } from "../../chat/adapt/sequel.ts";
import { readChat } from "../../chat/model/read.ts";
import { planReply } from "../../chat/plan/reply.ts";
import { type TurnEnding, turnEnding } from "../../chat/probe/ending.ts";
import { sharedStart, splitAtMarkers } from "../../chat/probe/markers.ts";
import { proberOf } from "../../chat/probe/prober.ts";
import { badRequest, type Request } from "../../runtime/chat/request.ts";
import type { Template } from "../../runtime/chat/template.ts";
import { commonLength } from "../../runtime/common-length.ts";
import type { ControlTokens } from "../options/control-modes.ts";
import { looksLikeMarker, TokenFinder } from "./added-tokens.ts";
import { PromptTooLong } from "./context-window.ts";
import type { Encoder } from "./encoder.ts";
import { type GuardedText, guardOf, type PromptGuard } from "./guard.ts";
import type { PromptImages } from "./image-tokens.ts";
import type { PreparedPrompt, PrepareOptions } from "./prepare.ts";
import type { Vocabulary } from "./vocabulary.ts";

interface Tokenizer {
  template: Template;
  vocabulary: Vocabulary;
  encoder: Encoder;
  guard: PromptGuard;
  stopIds: readonly number[];
}

type Options = PrepareOptions & { controlTokens?: ControlTokens; contextLength?: number };
type Rendering = Pick<GuardedText, "text"> & Partial<GuardedText>;

export interface Extension extends PreparedPrompt {
  /** The kept ids, and then those of the new messages. */
  encode(images?: PromptImages): number[];
}

/** A chat that goes on after the message at `reply`. */
interface Continued extends PreparedPrompt {
  reply: number;
  /** Whether the reply says or calls anything. */
  hasAnswer: boolean;
  images?: PromptImages;
}

/** A token or a tag in a rendering. A tag that is no token of the vocabulary has no id. */
interface Marker {
  start: number;
  end: number;
  text: string;
  id?: number;
}

/** How a rendering closes a turn. */
interface Closing {
  /** Those after the reply's own text with which a reply may end. */
  markers: Marker[];
  /** Where the marker that ends the turn starts and ends. The two are equal if the template has none. */
  start: number;
  end: number;
  /** Whether that marker also opens what follows, so that no other end token can stand for it. */
  opensNext: boolean;
}

/** Where the new text starts in a rendering, and the token that stands before it there. */
interface Resumption {
  from: number;
  after?: Marker;
}

/** How far past the closing that both renderings share a marker is looked for, and how many of the last ids are read. */
const REACH = 128;

export class Extender {
  readonly #tokenizer: Tokenizer;
  readonly #finder: TokenFinder;

  constructor(tokenizer: Tokenizer) {
    const tokens = tokenizer.vocabulary.added.filter(looksLikeMarker);
    this.#tokenizer = tokenizer;
    this.#finder = new TokenFinder(tokens.map((token) => [token.content, { ...token, lstrip: false, rstrip: false }]));
  }

  /** `preparePrompt`, for a request whose messages up to and with the assistant's last are in `kept` already. */
  plan(kept: ArrayLike<number | bigint>, request: Request, options: Options): Extension {
    const { template } = this.#tokenizer;
    const { emulateTools, onChange, now } = options;
    const ids = idsIn(kept);
    const read = readChat(request);
    const reply = lastReplyIn(read);
    const messages = read.messages.with(reply, withAnswer(read.messages[reply]));
    const prompted = { ...read, messages, addsGenerationPrompt: read.addsGenerationPrompt ?? true };
    const plan = planReply(template, prompted, { ...options, mayFinish: true });
    const adapted = adaptChat(template, plan.chat, { emulateTools, onChange, now });
    const hasAnswer = messages[reply] === read.messages[reply];
    return {
      plan,
      adapted,
      encode: (images) => this.#extend(ids, { plan, adapted, reply, hasAnswer, images }, options),
    };
  }

  #extend(kept: number[], { plan, adapted, reply, hasAnswer, images }: Continued, options: Options): number[] {
    const { template, guard, stopIds } = this.#tokenizer;
    const { now, controlTokens: mode = "escape" } = options;
    let ids = kept;
    images?.check(images.render(adapted.request, adapted.prompt));
    const apply = (one: Request): string => template.apply(one, { now });
    const render = (one: Request): Rendering =>
      images?.render(one) ?? (mode === "parse" ? { text: apply(one) } : guard.render(one, { now }));
    const sequels = sequelsOf(plan.chat, reply, adapted, { render, apply });
    const ending = proberOf(template, adapted.chat.variables, adapted.chat.tools.length > 0).learn(turnEnding);
    for (const [index, sequel] of sequels.entries()) {
      const { text } = sequel.rendering;
      const closing = this.#closingOf(sequel, ending, stopIds);
      // The stand-in for the reply must have changed nothing that follows it.
      const [rest, isLast] = [text.slice(closing.start), index === sequels.length - 1];
      const isIn = (prompt: string): boolean => (isLast ? prompt.endsWith(rest) : prompt.includes(rest));
      if (!isIn(adapted.prompt) && !isIn(render(adapted.request).text))
        cannotExtend("what the template prints after the last reply depends on the reply's text");
      const resumption = index
        ? resumptionAfter(closing)
        : this.#resumptionFor(ids, sequel, closing, ending, hasAnswer);
      ids = ids.concat(this.#encode(sequel.rendering, resumption, ids.length, options, images));
    }
    return ids;
  }

  #markersIn(text: string, from: number, to: number): Marker[] {
    const markers: Marker[] = [];
    for (const { start, end, token } of this.#finder.split(text.slice(from, to))) {
      let at = from + start;
      const pieces = token ? ["", token.content] : splitAtMarkers(text.slice(at, from + end));
      for (const [index, piece] of pieces.entries()) {
        if (index % 2) markers.push({ start: at, end: at + piece.length, text: piece, id: token?.id });
        at += piece.length;
      }
    }
    return markers;
  }

  #closingOf(sequel: Sequel<Rendering>, ending: TurnEnding, stops: readonly number[]): Closing {
    const { start, ifLast, shared, isInCall } = sequel;
    const { text } = sequel.rendering;
    const all = this.#markersIn(text, start, start + shared + REACH);
    const unshared = ifLast.slice(shared);
    let sharedEnd = start + ifLast.slice(0, shared).trimEnd().length;
    const isEnded = all.some((one) => one.end <= sharedEnd && one.text === ending.marker);
    if (isInCall && !isEnded && !isOnlyMarkers(unshared)) {
      // An earlier turn may print more than the last one does, such as a call's id. The two meet again at a marker.
      const own = this.#markersIn(unshared, 0, unshared.length).map((one) => one.text);
      const met = all.find((one) => one.end > sharedEnd && (own.includes(one.text) || one.start === sharedEnd));
      if (!met) cannotExtend("the template ends a call in another way once a message follows it");
      if (met && own.includes(met.text)) {
        const rest = unshared.slice(unshared.indexOf(met.text) + met.text.length);
        sharedEnd = met.end + rest.slice(0, sharedStart(rest, text.slice(met.end))).trimEnd().length;
      }
    }
    const inner = all.filter(({ end }) => end <= sharedEnd);
    const next = all.slice(inner.length, inner.length + 1).filter((one) => !text.slice(sharedEnd, one.start).trim());
    const near = [...inner, ...next];
    const isClosedIfLast = !ending.open && ifLast && !unshared.trim();
    const usual = near.find((one) => one.text === ending.marker) ?? near.find(({ id = -1 }) => stops.includes(id));
    const last = usual ?? (isClosedIfLast ? inner.at(-1) : near.at(-1));
    if (!last || (!usual && last.end < sharedEnd)) {
      // The turn ends with plain text, or with nothing.
      const plain = last || !isInCall ? text.slice(last?.end ?? start, sharedEnd).trimStart() : "";
      const marker = { start: sharedEnd - plain.length, end: sharedEnd, text: plain };
      return { markers: plain ? [...inner, marker] : inner, start: marker.start, end: sharedEnd, opensNext: false };
    }
    const opensNext = ending.open ? last === next[0] : !usual && /\w/.test(text[last.end] ?? "");
    return { markers: near, start: last.start, end: last.end, opensNext };
  }

  /** Skips as much of the closing as the reply has. */
  #resumptionFor(
    ids: number[],
    { rendering: { text }, start, ifLast, isInCall }: Sequel<Rendering>,
    closing: Closing,
    ending: TurnEnding,
    hasAnswer: boolean,
  ): Resumption {
    const { vocabulary, stopIds } = this.#tokenizer;
    const lastIds = ids.slice(-REACH);
    const written = vocabulary.decode(lastIds, false);
    const said = written.trimEnd();
    const lastId = lastIds.findLast((id) => vocabulary.decode([id], false).trim()) ?? -1;
    const past = (from: number, after?: Marker): Resumption => {
      const spaces = commonLength(written.slice(said.length), text.slice(from));
      return { from: from + spaces, after: lastId === ids.at(-1) && after?.id !== undefined ? after : undefined };
    };
    // A marker that has a token counts only as that token.
    const isLast = (one: Marker): boolean => (one.id === undefined ? said.endsWith(one.text) : one.id === lastId);
    // A reply may go on past the turn's end, to a second end token, but it can't skip that end.
    const hasEnd = (one: Marker): boolean =>
      one.end <= closing.end || said.endsWith(text.slice(closing.start, one.end));
    const reached = closing.markers.findLast((one) => isLast(one) && hasEnd(one));
    if (reached) return past(reached.end, reached);

    const ownEnds = this.#markersIn(ifLast, 0, ifLast.length).slice(-1);
    const isEnded = stopIds.includes(lastId) || vocabulary.tokenOf(lastId) === ending.marker || ownEnds.some(isLast);
    if (isEnded) return resumptionAfter(closing);
    const endOnly = past(Math.max(start, text.slice(0, closing.start).trimEnd().length));
    if (!isInCall) return hasAnswer ? past(start) : endOnly;
    // A call whose arguments are whole gets the markers that close it.
    const body = text.slice(start, closing.markers[0]?.start ?? closing.start).trimEnd();
    return body && said.endsWith(body.slice(-1)) ? past(start + body.length) : endOnly;
  }

  #encode(
    rendering: Rendering,
    { from, after }: Resumption,
    before: number,
    options: Options,
    images?: PromptImages,
  ): number[] {
    const { findForger } = rendering;
    const expanded = findForger && images?.expand({ text: rendering.text, findForger }, from);
    const { text } = expanded?.expansion ?? rendering;
    const { encoder, vocabulary } = this.#tokenizer;
    const { controlTokens: mode = "escape", contextLength = Number.POSITIVE_INFINITY } = options;
    const fewest = before + Math.ceil((text.length - from) / vocabulary.longestToken);
    if (fewest > contextLength) throw new PromptTooLong(`at least ${fewest}`, contextLength);
    const guard = expanded?.guard ?? (findForger && guardOf(mode, findForger));
    // A token may swallow the spaces after it, or have one put there, so the text is tokenized with that token.
    if (after?.end === from) {
      // One that is matched after the normalizer may need the space before it.
      const ids = encoder.encodeFrom(text, after.start - Number(text[after.start - 1] === " "), guard);
      const place = ids.slice(0, 2).indexOf(after.id as number);
      if (place >= 0) return ids.slice(place + 1);
    }
    return encoder.encodeFrom(text, from, guard);
  }
}

/** Whether a text has nothing but markers, as the end of a whole chat does. */
const isOnlyMarkers = (text: string): boolean =>
  splitAtMarkers(text).every((piece, index) => index % 2 || !piece.trim());

/** Goes on after a turn that something else has ended. */
function resumptionAfter({ markers, start, end, opensNext }: Closing): Resumption {
  return opensNext ? { from: start } : { from: end, after: markers.find((one) => one.end === end) };
}

function idsIn(given: ArrayLike<number | bigint>): number[] {
  const isList = Array.isArray(given) || ArrayBuffer.isView(given);
  const ids = Array.isArray(given) ? given.slice() : isList ? Array.from(given) : [];
  for (let index = 0; index < ids.length; index++) {
    if (typeof ids[index] === "bigint") ids[index] = Number(ids[index]);
    if (!Number.isInteger(ids[index]) || ids[index] < 0) badRequest(`ids[${index}] is not a token id`);
  }
  return ids.length ? ids : badRequest("extend takes the token ids of a prompt and its reply, as a list");
}
