import { answerParent } from "../inference/workers/thread.ts";
import { convertBatch } from "./convert.ts";
import { loadEncoder } from "./encoder.ts";
import type { Converter } from "./protocol.ts";

let convert: Converter["convert"];

answerParent<Converter>({
  async load(conversion) {
    const encoder = await loadEncoder(conversion);
    convert = (batch) => convertBatch(batch, encoder, conversion);
  },
  convert: (batch) => convert(batch),
});
