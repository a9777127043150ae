import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import type { Dtype } from "../../inference/options/dtype.ts";
import { times } from "../figures.ts";
import type { Measure, Report } from "../measure.ts";
import { type Contender, cellOf, race, type Timing } from "../race.ts";
import { EXPORT, linkExport, MODEL, notMeasured, weightsOf } from "./generation/models.ts";
import { type Chat, chatcSpeaker, peerSpeaker, type Speaker } from "./generation/speakers.ts";

const REPLY_TOKENS = 32;
const TOPICS = ["tides", "bread", "volcanoes", "bees", "glass", "comets", "bridges", "tea", "maps"];
const NAMES = ["chatc on the export", "@huggingface/transformers", "chatc from safetensors"];
const TITLE = "Generating from an ONNX export";
const METHOD =
  `${basename(MODEL)} replies greedily on the CPU, from ` +
  `${EXPORT === MODEL ? "its published" : "a separate"} ONNX export and from the graph that chatc builds. Both ` +
  "libraries stream their text, on the same ONNX Runtime with the same threads. " +
  `Decoding is the time of a token after the first, in replies of ${REPLY_TOKENS}. The tenth turn ` +
  "follows nine such replies, which the peer's pipeline computes again. A † marks a reply that is not the first " +
  "column's: each quantization rounds in its own way.";

/** The timings are in the order of NAMES. */
interface Row {
  work: string;
  timings: Timing[];
}

const asking = (content: string): Chat => [{ role: "user", content }];
const speedUp = ({ timings }: Row, ours: number): number => timings[1].milliseconds / timings[ours].milliseconds;

function contendersOf(
  speakers: Speaker[],
  dtype: Dtype,
  call: (speaker: Speaker, number: number) => Promise<[milliseconds: number, text: string]>,
): Contender[] {
  return speakers.map((speaker, index) => ({
    name: NAMES[index],
    peer: index === 1 || (index === 2 && dtype !== "fp32"),
    async run(first, calls) {
      const turn = { milliseconds: 0, output: "" };
      for (let number = first; number < first + calls; number++) {
        const [milliseconds, text] = await call(speaker, number);
        turn.milliseconds += milliseconds;
        turn.output = text.trim();
      }
      return turn;
    },
  }));
}

async function decoding(speakers: Speaker[], dtype: Dtype, rounds: number): Promise<Row> {
  const contenders = contendersOf(speakers, dtype, async (speaker, number) => {
    const reply = await speaker.reply(asking(`Write a long story about ${number + 2} sailors.`), REPLY_TOKENS);
    return [(reply.total - reply.first) / (reply.tokens - 1), reply.text];
  });
  return { work: `Decoding, ${dtype}`, timings: await race(contenders, rounds) };
}

async function tenthTurn(speakers: Speaker[], rounds: number): Promise<Row> {
  const history: Chat = [];
  for (const topic of TOPICS) {
    history.push(...asking(`Tell me all about ${topic}.`));
    history.push({ role: "assistant", content: (await speakers[2].reply(history, REPLY_TOKENS)).text });
  }
  // The check of outputs runs first and caches the nine turns. Each later call computes its own question.
  const contenders = contendersOf(speakers, "fp32", async (speaker, number) => {
    const question = `${number + 2} of my friends ask which of these is the oldest. What should I tell them?`;
    const { first, text } = await speaker.reply([...history, ...asking(question)], 1);
    return [first, text];
  });
  return { work: "First token of the tenth turn, fp32", timings: await race(contenders, rounds) };
}

async function compare(folder: string, dtypes: Dtype[], rounds: number): Promise<Report> {
  const rows: Row[] = [];
  const findings: string[] = [];
  for (const dtype of dtypes) {
    const speakers = [await chatcSpeaker(folder, dtype), await peerSpeaker(folder, dtype)];
    speakers.push(await chatcSpeaker(MODEL, dtype));
    const row = await decoding(speakers, dtype, rounds);
    rows.push(row);
    findings.push(
      `${dtype}: chatc decodes at ${times(speedUp(row, 0))} the peer's speed on the same file, and ` +
        `${times(speedUp(row, 2))} on its own graph.`,
    );
    if (dtype === "fp32") {
      const tenth = await tenthTurn(speakers, rounds);
      rows.push(tenth);
      findings.push(
        `The tenth turn starts ${times(speedUp(tenth, 0))} sooner on the same file, and ` +
          `${times(speedUp(tenth, 2))} on chatc's own graph.`,
      );
    }
    for (const speaker of speakers) await speaker.dispose();
  }
  const table = [["Work", ...NAMES], ...rows.map(({ work, timings }) => [work, ...timings.map(cellOf)])];
  return { title: TITLE, method: METHOD, table, findings };
}

export const measure: Measure = async ({ rounds }) => {
  const folder = mkdtempSync(join(tmpdir(), "chatc-bench-"));
  try {
    const dtypes = await linkExport(folder)
      .then((found) => weightsOf(MODEL, "fp32").then(() => found))
      .catch((error: Error) => error);
    return dtypes instanceof Error ? notMeasured(TITLE, METHOD, dtypes) : await compare(folder, dtypes, rounds);
  } finally {
    rmSync(folder, { recursive: true });
  }
};
