// Puts each image's tokens in the place of its placeholder, as transformers' processor does before it tokenizes.
import { type Chat, describePath } from "../../chat/model/chat.ts";
import { type Trace, trace } from "../../chat/trace/trace.ts";
import type { Range } from "../../chat/trace/tracer.ts";
import { unlessRefused } from "../../runtime/attempt.ts";
import { badRequest, type Request } from "../../runtime/chat/request.ts";
import type { RenderOptions, Template } from "../../runtime/chat/template.ts";
import { fieldsOf, viewOf } from "../../runtime/values/fields.ts";
import { layoutOf } from "../images/processor.ts";
import type { ImageLayout, Picture, ProcessorSettings, PromptImage } from "../images/types.ts";
import type { ControlTokens } from "../options/control-modes.ts";
import type { Guard } from "./added-tokens.ts";
import { breakerFor } from "./cues.ts";
import type { Encoder } from "./encoder.ts";
import { type ForgerFinder, type GuardedText, guardOf, type PromptGuard } from "./guard.ts";
import { Attachment, checkImageCount, isImagePart } from "./image-parts.ts";

export type PlacedImage = Omit<PromptImage, "hash">;

export type Rendering = Pick<GuardedText, "text" | "findForger">;

interface Tokenizer {
  template: Template;
  guard: PromptGuard;
  encoder: Encoder;
}

/** The text from `start` to `end` of a rendering, and where its replacement stands in the expanded one. */
interface Replacement {
  start: number;
  end: number;
  newStart: number;
  newEnd: number;
}

/** A rendering with its placeholders replaced. */
export class Expansion {
  readonly text: string;
  readonly #replacements: Replacement[] = [];

  constructor(text: string, edits: { start: number; end: number; text: string }[]) {
    let [expanded, done] = ["", 0];
    for (const { start, end, text: replacement } of edits) {
      expanded += text.slice(done, start) + replacement;
      done = end;
      this.#replacements.push({ start, end, newStart: expanded.length - replacement.length, newEnd: expanded.length });
    }
    this.text = expanded + text.slice(done);
  }

  /** A guard for the expanded text, from one for the rendering. The processor's own tokens are there by right. */
  guard(given: Guard): Guard {
    const guard: Guard = (start, end, token) => {
      const last = this.#replacements.findLast(({ newStart }) => newStart <= start);
      if (last && end <= last.newEnd) return true;
      const shift = last ? last.end - last.newEnd : 0;
      return given(start + shift, end + shift, token);
    };
    guard.isolates = given.isolates;
    return guard;
  }

  ranges(given: Range[]): Range[] {
    const moved = (offset: number): number => {
      const last = this.#replacements.findLast(({ end }) => end <= offset);
      return last ? offset + last.newEnd - last.end : offset;
    };
    return given.map(([start, end]) => [moved(start), moved(end)]);
  }

  /** From a label for each character of the rendering. A replacement has its placeholder's. */
  labels(given: Int32Array): Int32Array {
    const labels = new Int32Array(this.text.length);
    labels.set(given);
    for (const [index, { start, end, newStart, newEnd }] of this.#replacements.entries()) {
      labels.fill(given[start], newStart, newEnd);
      labels.set(given.subarray(end, this.#replacements[index + 1]?.start), newEnd);
    }
    return labels;
  }
}

const partsOf = (message: unknown): unknown[] => [viewOf(message).content].flat();

/** The image parts of a request, in the order in which its template prints them. Each is given a word to show that. */
function inPrintedOrder(template: Template, request: Request, clock: RenderOptions): unknown[] {
  const given = viewOf(request).messages as unknown[];
  const parts = given.flatMap(partsOf).filter(isImagePart);
  if (parts.length < 2) return parts;
  const word = breakerFor(request);
  let count = 0;
  const marked = (part: unknown): unknown[] =>
    isImagePart(part) ? [{ type: "text", text: word + count++ + word }, part] : [part];
  const messages = given.map((message) =>
    partsOf(message).some(isImagePart) ? { ...fieldsOf(message), content: partsOf(message).flatMap(marked) } : message,
  );
  const text = unlessRefused(() => template.apply({ ...fieldsOf(request), messages } as Request, clock)) ?? "";
  const order = Array.from(text.matchAll(new RegExp(`${word}(\\d+)${word}`, "gi")), ([, number]) => Number(number));
  if (order.length !== parts.length || new Set(order).size !== parts.length)
    badRequest(
      "In this chat the template drops or repeats a message with an image. Change the chat, or use another template",
    );
  return order.map((number) => parts[number]);
}

/** The images of one request, which is as its template gets it. */
export class PromptImages {
  /** One for each placeholder. A part with no data has none, and its placeholder stays. */
  readonly #images: ({ picture: Picture; layout: ImageLayout } | undefined)[];
  readonly #attachments: Attachment[];

  constructor(
    private readonly tokenizer: Tokenizer,
    private readonly processor: ProcessorSettings,
    request: Request,
    attachments: Attachment[],
    private readonly options: RenderOptions & { controlTokens?: ControlTokens },
  ) {
    checkImageCount(attachments);
    const parts = attachments.length ? inPrintedOrder(tokenizer.template, request, { now: options.now }) : [];
    const printed = parts.map((part) => viewOf(part).image);
    const lost = attachments.find((attachment) => !printed.includes(attachment));
    if (lost)
      badRequest(`${lost.field} is an image that the template doesn't print where it stands. Set the option adapt`);
    this.#attachments = attachments;
    this.#images = printed.map((image) => {
      const picture = image instanceof Attachment ? image.toPicture() : undefined;
      return picture && { picture, layout: layoutOf(processor, picture) };
    });
  }

  /** Even where data may write control tokens, it may not write those that would take a picture's place. */
  forgerFinder(request: Request, traced: Trace): ForgerFinder {
    const find = this.tokenizer.guard.forgerFinder(request, traced);
    const { placeholder, imageToken } = this.processor;
    if (this.options.controlTokens !== "parse") return find;
    return (start, end, token) => (token === placeholder || token === imageToken ? find(start, end, token) : undefined);
  }

  render(request: Request, prompt?: string): Rendering {
    const { template, guard } = this.tokenizer;
    const { now, controlTokens } = this.options;
    if (controlTokens !== "parse") return guard.render(request, { now }, prompt);
    const traced = trace(template, request, { now });
    return { text: traced.text, findForger: this.forgerFinder(request, traced) };
  }

  /** Where the template itself has printed a placeholder. */
  #placeholdersIn({ text, findForger }: Rendering): number[] {
    const { placeholder } = this.processor;
    const starts: number[] = [];
    for (let at = text.indexOf(placeholder); at >= 0; at = text.indexOf(placeholder, at + placeholder.length))
      if (!findForger(at, at + placeholder.length, placeholder)) starts.push(at);
    return starts;
  }

  /** Refuses a rendering of the whole request unless it has one placeholder for each image. */
  check(rendering: Rendering): void {
    const [count, wanted] = [this.#placeholdersIn(rendering).length, this.#images.length];
    if (count === wanted) return;
    badRequest(
      `${this.#attachments[0].field} can't be placed: the template prints ${this.processor.placeholder} ${count} ` +
        `time${count === 1 ? "" : "s"}, and the request has ${wanted} image${wanted === 1 ? "" : "s"}`,
    );
  }

  /** Replaces the placeholders from an offset on. The rendering may be of only the start of the chat. */
  expand(rendering: Rendering, from = 0): { expansion: Expansion; guard: Guard } {
    const edits = this.#placeholdersIn(rendering).flatMap((start, index) => {
      const text = this.#images[index]?.layout.text;
      return text === undefined || start < from ? [] : { start, end: start + this.processor.placeholder.length, text };
    });
    const expansion = new Expansion(rendering.text, edits);
    return { expansion, guard: expansion.guard(guardOf(this.options.controlTokens ?? "escape", rendering.findForger)) };
  }

  /** Finds each image among a prompt's ids, some of which may be kept from an earlier prompt, and so hold anything. */
  placeIn(ids: number[]): PlacedImage[] {
    const { encoder } = this.tokenizer;
    const { imageToken } = this.processor;
    const [imageId] = encoder.encode(imageToken);
    let next = 0;
    const placed = this.#images.flatMap((image) => {
      if (!image) return [];
      const { picture, layout } = image;
      const all = encoder.encode(layout.text);
      const own = all.slice(all.indexOf(imageId), all.lastIndexOf(imageId) + 1);
      const start = ids.indexOf(imageId, next);
      if (start < 0 || own.some((id, index) => ids[start + index] !== id))
        badRequest(`${picture.field} is not the image whose tokens the prompt's ids have in its place`);
      next = start + own.length;
      const places = own.flatMap((id, index) => (id === imageId ? start + index : []));
      return { ...picture, ...(layout.grid && { grid: layout.grid }), places };
    });
    if (ids.includes(imageId, next))
      badRequest(`The prompt's ids have the token ${imageToken} where the request has no image`);
    return placed;
  }
}

/** A model can't be given a part that only marks an image's place. */
export function refuseEmptyImages({ messages }: Chat): void {
  for (const part of messages.flatMap(({ parts }) => parts)) {
    if (part.type === "media" && isImagePart(part.fields) && !(part.fields.image instanceof Attachment))
      badRequest(`${describePath(part.path)} is an image with no data. Give its bytes, a Blob or a data: URL`);
  }
}
