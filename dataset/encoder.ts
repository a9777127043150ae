import { compileDefinition } from "../compiler/compile.ts";
import type { ChatTokenizer } from "../inference/tokenizer/chat-tokenizer.ts";
import type { Request } from "../runtime/chat/request.ts";
import type { Template } from "../runtime/chat/template.ts";
import { importExtensions } from "../sources/extensions.ts";
import { describeFailure } from "../sources/failure.ts";
import type { Counts } from "./counts.ts";
import type { LineWriter } from "./line-writer.ts";
import type { RowOptions } from "./options.ts";
import { prepare } from "./prepare.ts";
import type { Conversion } from "./protocol.ts";

/** Writes the columns that a request gives, without braces around them, and returns the row's length. */
export type RowEncoder = (request: Request, writer: LineWriter, counts: Counts) => number;

async function tokenizerFor(source: string, template: Template, options: RowOptions): Promise<ChatTokenizer> {
  const { loadTokenizer } = await import("../inference/tokenizer/tokenizer.ts");
  const { tokenizer, specialTokens, revision } = options;
  if (tokenizer) return loadTokenizer(tokenizer, { template, specialTokens });
  return loadTokenizer(source, { template, specialTokens, revision }).catch((cause: unknown) => {
    throw new Error(`${describeFailure(cause)}\nTo take the tokenizer from elsewhere, add --tokenizer MODEL.`, {
      cause,
    });
  });
}

export async function loadEncoder({ source, definition, options }: Conversion): Promise<RowEncoder> {
  const { now, mask, controlTokens, maxLength } = options;
  const extensions = options.extensions ? await importExtensions(options.extensions) : {};
  const template = compileDefinition({ ...definition, ...extensions });
  if (!options.tokenize) {
    return (request, writer, counts) => {
      const { text } = prepare(template, request, options, counts);
      writer.json('"text":');
      writer.string(text);
      return text.length;
    };
  }
  const tokenizer = await tokenizerFor(source, template, options);
  return (given, writer, counts) => {
    const { request } = prepare(tokenizer.template, given, options, counts);
    const encoded = tokenizer.encode(request, { mask, controlTokens, maxLength, now });
    if (encoded.mask && !encoded.mask.includes(1)) {
      const cut = encoded.ids.length === maxLength ? ` in the first ${maxLength}` : "";
      throw new Error(`The mask is empty: the assistant has no token${cut}`);
    }
    writer.json(`"input_ids":${JSON.stringify(encoded.ids)}`);
    if (encoded.mask) writer.json(`,"assistant_masks":${JSON.stringify(encoded.mask)}`);
    return encoded.ids.length;
  };
}
