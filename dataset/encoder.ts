import type { Grammar } from "../chat/formats/grammar.ts";
import { compileDefinition } from "../compiler/compile.ts";
import type { PromptTokenizer } from "../inference/tokenizer/chat-tokenizer.ts";
import { tokenizerOrTemplate } from "../inference/tokenizer/refuse-forgery.ts";
import type { Template } from "../runtime/chat/template.ts";
import { importExtensions } from "../sources/extensions.ts";
import { describeFailure } from "../sources/failure.ts";
import { addCounts, type Counts } from "./counts.ts";
import { AutoIdsCheck } from "./lines/auto-ids.ts";
import type { Line, LineMaker } from "./lines/line.ts";
import { Renderer } from "./lines/renderer.ts";
import { screenOf } from "./lines/screen.ts";
import { TextLines } from "./lines/text-lines.ts";
import { controlModeOf, type RowOptions } from "./options.ts";
import type { Conversion } from "./protocol.ts";
import { mapColumns, type Row } from "./rows/columns.ts";
import { readExchange, turnsOf } from "./rows/exchanges.ts";
import { type ImageColumn, imagesOfChat, imagesOfExchange } from "./rows/images.ts";
import { readRowChat } from "./rows/read.ts";

/** Gives `emit` each line that a row of the input becomes. */
export type RowEncoder = (row: Row, counts: Counts, emit: (line: Line) => void) => void;

type Note = (note: string) => void;

/** `auto` is what transformers' AutoTokenizer makes of the same files, unless that is the one in use. */
interface Tokenizers {
  tokenizer: PromptTokenizer;
  auto?: PromptTokenizer;
}

async function tokenizersFor(source: string, template: Template, options: RowOptions): Promise<Tokenizers> {
  const { openTokenizer } = await import("../inference/tokenizer/tokenizer.ts");
  const { openTokenizerFiles } = await import("../sources/open.ts");
  const { tokenizer, specialTokens, revision, autoTokenizer } = options;
  async function load(from: string, revision?: string): Promise<Tokenizers> {
    const files = await openTokenizerFiles(from, { revision });
    const shared = {};
    const open = (autoTokenizer?: boolean): Promise<PromptTokenizer> =>
      openTokenizer(files, { template, specialTokens, autoTokenizer }, shared);
    // Some sources have no AutoTokenizer, as a GGUF file doesn't.
    return {
      tokenizer: await open(autoTokenizer),
      auto: autoTokenizer ? undefined : await open(true).catch(() => undefined),
    };
  }
  if (tokenizer) return load(tokenizer);
  return load(source, revision).catch((cause: unknown) => {
    throw new Error(`${describeFailure(cause)}\nTo take the tokenizer from elsewhere, add --tokenizer MODEL.`, {
      cause,
    });
  });
}

async function textLinesFor(source: string, template: Template, options: RowOptions, note: Note): Promise<LineMaker> {
  if (controlModeOf(options) === "parse") return new TextLines(new Renderer(template, options));
  const { specialTokens, revision } = options;
  const model = await tokenizerOrTemplate(source, { template, specialTokens, revision }, (error) =>
    note(`Warning: rows are checked only for the control tokens that the template names. ${describeFailure(error)}`),
  );
  return new TextLines(new Renderer(template, options, screenOf(model, options)));
}

async function loadLineMaker({ source, definition, options }: Conversion, note: Note): Promise<LineMaker> {
  const extensions = options.extensions ? await importExtensions(options.extensions) : {};
  const template = compileDefinition({ ...definition, ...extensions });
  if (!options.tokenize) return textLinesFor(source, template, options, note);
  const { TokenLines } = await import("./lines/token-lines.ts");
  const { tokenizer, auto } = await tokenizersFor(source, template, options);
  const renderer = new Renderer(tokenizer.template, options, screenOf(tokenizer, options));
  return new TokenLines(renderer, tokenizer, options, new AutoIdsCheck(auto));
}

export async function loadEncoder(conversion: Conversion, note: Note): Promise<RowEncoder> {
  return encoderOf(await loadLineMaker(conversion, note), conversion);
}

export function encoderOf(
  maker: LineMaker,
  { options, grammar }: { options: RowOptions; grammar?: Grammar },
): RowEncoder {
  const { turns = "all" } = options;
  return (given, counts, emit) => {
    const reading = { row: mapColumns(given, options.map), options, template: maker.renderer.template, grammar };
    /** What would have become of a line that is dropped doesn't count. */
    function add(images: ImageColumn | undefined, make: (counts: Counts) => Line | undefined): void {
      const own: Counts = {};
      const line = make(own);
      addCounts(counts, line ? own : { droppedLong: 1 });
      if (line) emit(images ? { ...line, images: images(line.imageParts) } : line);
    }
    const exchange = grammar ? undefined : readExchange(reading, counts);
    if (exchange) return add(imagesOfExchange(reading, exchange), (own) => maker.exchange(exchange, own));
    const chat = readRowChat(reading, counts);
    const images = imagesOfChat(reading, chat);
    if (turns === "all") return add(images, (own) => maker.chat(chat, own));
    for (const turn of turnsOf(chat, turns, counts)) add(images, (own) => maker.exchange(turn, own));
  };
}
