import { answerParent } from "../workers/thread.ts";
import { convertBatch } from "./convert.ts";
import { loadEncoder } from "./encoder.ts";
import type { Converter } from "./protocol.ts";

let convert: Converter["convert"];

answerParent<Converter>({
  async load(conversion) {
    const notes: string[] = [];
    const encoder = await loadEncoder(conversion, (note) => notes.push(note));
    convert = (batch) => convertBatch(batch, encoder, conversion);
    return notes;
  },
  convert: (batch) => convert(batch),
});
