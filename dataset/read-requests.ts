import type { Request } from "../runtime/chat/request.ts";
import { parseJson } from "../runtime/json/parse.ts";
import { describeFailure } from "../sources/failure.ts";
import { decodeText } from "../sources/text.ts";
import { ShardSequence } from "./input/sequence.ts";
import { findShards } from "./input/shards.ts";
import { readExchange } from "./rows/exchanges.ts";
import { withoutStructNulls } from "./rows/padding.ts";
import { readRowChat, rowOf } from "./rows/read.ts";

/** They are all held in memory, and each is rendered several times. */
const MOST = { rows: 100_000, megabytes: 256 };

/** The chats of a dataset in any of its formats and dialects. A row with two answers gives two. */
export async function readRequests(path: string): Promise<Request[]> {
  const sequence = new ShardSequence(await findShards([path]), []);
  const requests: Request[] = [];
  let size = 0;
  try {
    for await (const { batch, input } of sequence.batches()) {
      const { bytes, spans, unreadRow } = batch;
      for (let index = 0; index < spans.length; index += 3) {
        try {
          const text = decodeText(bytes.subarray(spans[index], spans[index + 1]), "The row");
          if (!text.trim()) continue;
          const row = rowOf(parseJson(text, "<row>"));
          const reading = { row: batch.isColumnar ? withoutStructNulls(row, {}) : row, options: { asIs: true } };
          const { prompt, answers } = readExchange(reading, {}) ?? { prompt: readRowChat(reading, {}), answers: [] };
          for (const { given } of answers.length ? answers : [prompt]) requests.push(given as Request);
        } catch (cause) {
          throw new Error(`${input.label}, ${input.unit} ${spans[index + 2]}: ${describeFailure(cause)}`, { cause });
        }
      }
      if (unreadRow) throw new Error(`${input.label}, ${input.unit} ${unreadRow.line}: ${unreadRow.cause}`);
      size += bytes.length;
      if (requests.length > MOST.rows || size > MOST.megabytes * 1e6) {
        throw new Error(`${path} has over ${MOST.rows} chats or ${MOST.megabytes} MB. Give a sample of it.`);
      }
    }
  } finally {
    sequence.close();
  }
  if (!requests.length) throw new Error(`${path} has no chats`);
  return requests;
}
