import { adaptChat } from "../../chat/adapt/adapt.ts";
import { cannotExtend } from "../../chat/adapt/sequel.ts";
import { readChat } from "../../chat/model/read.ts";
import type { ReplyMessage } from "../../chat/reply/message.ts";
import { type Trace, trace } from "../../chat/trace/trace.ts";
import type { Range } from "../../chat/trace/tracer.ts";
import { trainedRanges } from "../../chat/trace/trained.ts";
import { messageOwners } from "../../chat/trace/turns.ts";
import { badRequest, type Request } from "../../runtime/chat/request.ts";
import type { RenderOptions, Template } from "../../runtime/chat/template.ts";
import { TemplateError } from "../../runtime/errors.ts";
import { isDict } from "../../runtime/values/kinds.ts";
import type { ProcessorSettings } from "../images/types.ts";
import type { ControlTokens } from "../options/control-modes.ts";
import { describeValue } from "../options/describe-value.ts";
import type { Guard } from "./added-tokens.ts";
import { PromptTooLong } from "./context-window.ts";
import {
  BATCH_RULES,
  type BatchOptions,
  COUNT,
  checkOptions,
  ENCODE_RULES,
  type EncodeOptions,
  EXTEND_RULES,
  type ExtendOptions,
  PROMPT_RULES,
  TEXT_RULES,
} from "./encode-options.ts";
import { Encoder } from "./encoder.ts";
import { Extender } from "./extend.ts";
import { type FitOptions, type Fitted, fit } from "./fit.ts";
import { type CountingGuard, guardOf, type PromptGuard } from "./guard.ts";
import { type Attachment, type Detached, detachImages } from "./image-parts.ts";
import { type PlacedImage, PromptImages, refuseEmptyImages } from "./image-tokens.ts";
import { maskOf } from "./mask.ts";
import { callersOwners, messageIndicesOf } from "./message-indices.ts";
import { parseIds } from "./parse-ids.ts";
import { type PreparedPrompt, type PrepareOptions, preparePrompt } from "./prepare.ts";
import { turnEndTokens } from "./turn-tokens.ts";
import type { Vocabulary } from "./vocabulary.ts";

export interface Encoding {
  ids: number[];
  /** 1 for each token that the assistant generates, and 0 for the rest. */
  mask?: number[];
  /** For each token, the index of its message in the request, or -1 if it belongs to none. */
  messageIndices?: number[];
}

/** Rows of one length. */
export interface Batch {
  ids: number[][];
  /** 0 for padding, and 1 for the rest. */
  attentionMask: number[][];
  mask?: number[][];
  /** -1 for padding. */
  messageIndices?: number[][];
}

export interface ChatTokenizer {
  /** The template that it renders with, which sees the model's special tokens. */
  readonly template: Template;
  /** The ids at which a reply ends, with a call or without. */
  readonly stopIds: readonly number[];
  /** Renders a request and tokenizes the prompt. */
  encode(request: Request, options?: EncodeOptions): Encoding;
  encodeBatch(requests: readonly Request[], options?: BatchOptions): Batch;
  /** `ids`, which are a prompt and its reply, then the messages after the request's last assistant message. */
  extend(ids: ArrayLike<number | bigint>, request: Request, options?: ExtendOptions): { ids: number[] };
  /** `parseReply` on the ids of a reply to `request`, so that a marker counts only as its token. */
  parse(ids: ArrayLike<number | bigint>, request: Request): ReplyMessage;
  /** Tokenizes text as it is, with no template, and adds no token. It takes a finished prompt, so the default is "parse". */
  encodeText(text: string, options?: Pick<EncodeOptions, "controlTokens">): number[];
  /** Drops the oldest turns until the prompt has at most `maxTokens`. */
  fit(request: Request, options: FitOptions): Fitted;
  decode(ids: ArrayLike<number | bigint>, options?: { skipSpecialTokens?: boolean }): string;
}

/** What tokenizer_config.json adds to a vocabulary. */
export interface TokenizerSettings {
  specialTokens: Record<string, string>;
  /** Those that the model's configs state. */
  endTokens: number[];
  padsLeft: boolean;
  cutsLeft: boolean;
  /** Set for a model that sees images. */
  processor?: ProcessorSettings;
}

export interface TokenizedPrompt extends PreparedPrompt {
  ids: number[];
  /** The caller's request, without the data of its images. */
  request: Request;
  /** Empty for a caller that keeps the media, and so hands them to a model itself. */
  images: PlacedImage[];
}

interface IdOptions {
  controlTokens?: ControlTokens;
  contextLength?: number;
  /** The ids of the chat up to and with the assistant's last message, which are kept. */
  after?: ArrayLike<number | bigint>;
}

function numbersIn(ids: ArrayLike<number | bigint>, method: string): number[] {
  const numbers = typeof ids === "object" && ids?.length !== undefined ? Array.from(ids, Number) : undefined;
  return numbers?.every(Number.isInteger) ? numbers : badRequest(`${method} takes a list of token ids`);
}

/** A ChatTokenizer, with what generation and the command line need besides. */
export class PromptTokenizer implements ChatTokenizer {
  readonly encoder: Encoder;
  /** The id of the tokenizer's own `eos_token`, if it has one. */
  readonly endTokens: number[];
  #extender: Extender | undefined;
  #stopIds: readonly number[] | undefined;

  constructor(
    readonly vocabulary: Vocabulary,
    readonly template: Template,
    readonly guard: PromptGuard,
    readonly settings: TokenizerSettings,
  ) {
    const endToken = vocabulary.idOf(settings.specialTokens.eos_token);
    this.encoder = new Encoder(vocabulary);
    this.endTokens = endToken === undefined ? [] : [endToken];
  }

  /** All that the model's files say it stops at. */
  get statedEndTokens(): number[] {
    return [...new Set([...this.settings.endTokens, ...this.endTokens])];
  }

  get stopIds(): readonly number[] {
    this.#stopIds ??= Object.freeze([
      ...new Set([...this.statedEndTokens, ...turnEndTokens(this.template, this.vocabulary.added)]),
    ]);
    return this.#stopIds;
  }

  /** A text that can't fit in `contextLength` however it splits is refused unread: tokenizing it would take long. */
  #ids(request: Request, options: IdOptions & RenderOptions, images?: PromptImages, prompt?: string): number[] {
    const { now, controlTokens: mode = "escape", contextLength = Number.POSITIVE_INFINITY } = options;
    const encode = (text: string, guard?: Guard): number[] => {
      const fewest = Math.ceil(text.length / this.vocabulary.longestToken);
      if (fewest > contextLength) throw new PromptTooLong(`at least ${fewest}`, contextLength);
      return this.encoder.encode(text, guard);
    };
    if (images) {
      const rendering = images.render(request, prompt);
      images.check(rendering);
      const { expansion, guard } = images.expand(rendering);
      return encode(expansion.text, guard);
    }
    // `apply` says what is wrong with a request that is no object.
    const guarded = mode !== "parse" && isDict(request) ? this.guard.render(request, { now }, prompt) : undefined;
    const text = guarded?.text ?? prompt ?? this.template.apply(request, { now });
    return encode(text, guarded && guardOf(mode, guarded.findForger));
  }

  /** Without a processor, an image is a part like any other. */
  #detach(request: Request): Detached {
    return this.settings.processor ? detachImages(request) : { request, attachments: [] };
  }

  #imagesOf(request: Request, attachments: Attachment[], options: IdOptions & RenderOptions): PromptImages | undefined {
    const { processor } = this.settings;
    if (!processor || !attachments.length) return undefined;
    return new PromptImages(this, processor, request, attachments, options);
  }

  /** The one way from a request to the ids that a model is given. The request is read once, and most are rendered once. */
  prepare(whole: Request, given: PrepareOptions & IdOptions = {}): TokenizedPrompt {
    const { after, keepsMedia, takesImages = !keepsMedia && this.settings.processor !== undefined } = given;
    const options = { ...given, takesImages, now: given.now ?? new Date() };
    const { request, attachments } =
      takesImages || keepsMedia ? this.#detach(whole) : { request: whole, attachments: [] };
    if (after) this.#extender ??= new Extender(this);
    const extension = after && this.#extender?.plan(after, request, options);
    const { plan, adapted } = extension ?? preparePrompt(this.template, request, options);
    if (takesImages) refuseEmptyImages(adapted.chat);
    const images = this.#imagesOf(adapted.request, attachments, options);
    const ids = extension ? extension.encode(images) : this.#ids(adapted.request, options, images, adapted.prompt);
    if (takesImages && after && !images) this.#refuseImageTokens(ids);
    return { plan, adapted, ids, request, images: (takesImages && images?.placeIn(ids)) || [] };
  }

  /** Kept ids may hold the tokens of an image that the request has left out. */
  #refuseImageTokens(ids: number[]): void {
    const token = this.settings.processor?.imageToken;
    if (token && ids.includes(this.vocabulary.idOf(token) as number))
      cannotExtend(`they have the token ${token}, and the request has no image`);
  }

  #tokenize(whole: Request, options: EncodeOptions): Encoding {
    const { adapt: adapting, mask, messageIndices, now = new Date(), controlTokens = "escape" } = options;
    const adaptOptions = adapting === true ? {} : adapting;
    const forReply = { ...adaptOptions, now, controlTokens, keepsMedia: true };
    if (adaptOptions && !mask && !messageIndices) return { ids: this.prepare(whole, forReply).ids };
    const { request: given, attachments } = this.#detach(whole);
    const adapted =
      adaptOptions &&
      (mask
        ? adaptChat(this.template, readChat(given), adaptOptions)
        : preparePrompt(this.template, given, forReply).adapted);
    const request = adapted ? adapted.request : given;
    const images = this.#imagesOf(request, attachments, { now, controlTokens });
    if (!(mask || messageIndices) || !isDict(request))
      return { ids: this.#ids(request, { now, controlTokens }, images) };
    const traced = this.traceFor(request, controlTokens, { now });
    const trained = mask && trainedRanges(request, traced);
    const rendering = images && { text: traced.text, findForger: images.forgerFinder(request, traced) };
    if (rendering) images.check(rendering);
    const { expansion, guard = this.guardFor(request, traced, controlTokens) } =
      (rendering && images.expand(rendering)) ?? {};
    const layout = this.encoder.layOut(expansion?.text ?? traced.text, guard);
    const printers = messageIndices && messageOwners(this.template, request, traced, { now });
    const owners = printers && adapted ? callersOwners(printers, traced, adapted) : printers;
    return {
      ids: layout.ids,
      ...(trained && { mask: maskOf(layout, expansion?.ranges(trained) ?? trained) }),
      ...(owners && { messageIndices: messageIndicesOf(layout, expansion?.labels(owners) ?? owners) }),
    };
  }

  /** The trace to tokenize. Its text is `apply`'s, unless the template would have taken some data for structure. */
  traceFor(request: Request, mode: ControlTokens, options?: RenderOptions): Trace {
    return mode === "parse" ? trace(this.template, request, options) : this.guard.trace(request, options);
  }

  guardFor(request: Request, traced: Trace, mode: ControlTokens): CountingGuard | undefined {
    return mode === "parse" ? undefined : guardOf(mode, this.guard.forgerFinder(request, traced));
  }

  /** A rendering's ids, with a mask of those in the ranges. */
  encodeMasked(text: string, ranges: Range[], guard?: Guard): { ids: number[]; mask: number[] } {
    const layout = this.encoder.layOut(text, guard);
    return { ids: layout.ids, mask: maskOf(layout, ranges) };
  }

  encodeText(text: string, options: Pick<EncodeOptions, "controlTokens"> = {}): number[] {
    checkOptions(options, TEXT_RULES);
    if (typeof text !== "string") badRequest(`encodeText takes a string, not ${describeValue(text)}`);
    const mode = options.controlTokens ?? "parse";
    return this.encoder.encode(
      text,
      mode === "parse" ? undefined : guardOf(mode, () => ({ field: () => ["text"], isWhole: true })),
    );
  }

  fit(request: Request, options: FitOptions): Fitted {
    const { maxTokens = badRequest("fit needs the option maxTokens"), ...each } = options ?? {};
    checkOptions(options, { ...PROMPT_RULES, maxTokens: COUNT });
    return fit(request, maxTokens, (shorter) => this.encode(shorter, each).ids.length);
  }

  encode(request: Request, options: EncodeOptions = {}): Encoding {
    checkOptions(options, ENCODE_RULES);
    const { cutsLeft } = this.settings;
    const controlTokens = options.controlTokens ?? "escape";
    const whole = this.encoder.withSalt(options.cacheSalt, () =>
      this.#tokenize(request, { ...options, controlTokens }),
    );
    const excess = whole.ids.length - (options.maxLength ?? whole.ids.length);
    const cut = (row: number[]): number[] => (excess <= 0 ? row : cutsLeft ? row.slice(excess) : row.slice(0, -excess));
    const kept = { ids: cut(whole.ids), ...(whole.messageIndices && { messageIndices: cut(whole.messageIndices) }) };
    if (!whole.mask) return kept;
    const mask = cut(whole.mask);
    if (mask.includes(1)) return { ...kept, mask };
    const where = whole.mask.includes(1) ? ` in the ${cutsLeft ? "last" : "first"} ${mask.length}` : "";
    return badRequest(`The mask is empty: the assistant has no token${where}`);
  }

  extend(ids: ArrayLike<number | bigint>, request: Request, options: ExtendOptions = {}): { ids: number[] } {
    checkOptions(options, EXTEND_RULES);
    const { adapt: adapting, cacheSalt, now } = options;
    const controlTokens = options.controlTokens ?? "escape";
    const all = { ...(adapting !== true && adapting), now, controlTokens, keepsMedia: true, after: ids || [] };
    return { ids: this.encoder.withSalt(cacheSalt, () => this.prepare(request, all)).ids };
  }

  encodeBatch(requests: readonly Request[], options: BatchOptions = {}): Batch {
    checkOptions(options, BATCH_RULES);
    if (!Array.isArray(requests)) badRequest("encodeBatch takes a list of requests");
    const { padding, paddingSide, ...each } = options;
    const { specialTokens, padsLeft } = this.settings;
    const least =
      padding === "maxLength" ? (each.maxLength ?? badRequest("Padding to maxLength needs a maxLength")) : 0;
    const rows = requests.map((request, index) => {
      try {
        return this.encode(request, each);
      } catch (error) {
        // A message that the template raised stays as it is.
        if (!(error instanceof TemplateError) || error.kind !== "request") throw error;
        return badRequest(`requests[${index}]: ${error.message}`);
      }
    });
    const width = rows.reduce((most, { ids }) => Math.max(most, ids.length), least);
    const left = paddingSide ? paddingSide === "left" : padsLeft;
    const padId = this.vocabulary.idOf(specialTokens.pad_token) ?? this.endTokens[0];
    const pad = (row: number[], filler: number | undefined): number[] => {
      if (row.length === width) return row;
      if (filler === undefined) badRequest("The tokenizer has no pad_token or eos_token; name one in specialTokens");
      const fill = new Array<number>(width - row.length).fill(filler);
      return left ? fill.concat(row) : row.concat(fill);
    };
    return {
      ids: rows.map(({ ids }) => pad(ids, padId)),
      attentionMask: rows.map(({ ids }) => pad(new Array<number>(ids.length).fill(1), 0)),
      ...(each.mask && { mask: rows.map(({ mask }) => pad(mask as number[], 0)) }),
      ...(each.messageIndices && { messageIndices: rows.map((row) => pad(row.messageIndices as number[], -1)) }),
    };
  }

  decode(ids: ArrayLike<number | bigint>, { skipSpecialTokens = false } = {}): string {
    return this.vocabulary.decode(numbersIn(ids, "decode"), skipSpecialTokens);
  }

  parse(ids: ArrayLike<number | bigint>, request: Request): ReplyMessage {
    const numbers = numbersIn(ids, "parse");
    if (!isDict(request)) badRequest("parse takes the request that the reply answers");
    return parseIds(this, numbers, this.#detach(request).request);
  }
}
