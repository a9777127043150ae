import { compileDefinition } from "../../compiler/compile.ts";
import type { Request } from "../../runtime/chat/request.ts";
import { importExtensions } from "../template-source.ts";
import type { LineWriter } from "./line-writer.ts";
import type { Setup } from "./protocol.ts";

/** Writes the columns that a request gives, without braces around them, and returns the row's length. */
export type Encoder = (request: Request, writer: LineWriter) => number;

export async function loadEncoder({ source, definition, flags }: Setup): Promise<Encoder> {
  const { now, mask, controlTokens, maxLength, revision } = flags;
  const extensions = flags.extensions ? await importExtensions(flags.extensions) : {};
  const template = compileDefinition({ ...definition, ...extensions });
  if (!flags.tokenize) {
    return (request, writer) => {
      const text = template.apply(request, { now });
      writer.json('"text":');
      writer.string(text);
      return text.length;
    };
  }
  const { loadTokenizer } = await import("../../inference/index.ts");
  const tokenizer = await loadTokenizer(flags.tokenizer ?? source, {
    template,
    revision: flags.tokenizer ? undefined : revision,
  });
  return (request, writer) => {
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
