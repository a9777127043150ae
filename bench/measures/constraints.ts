import { copyFileSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import type { Request } from "../../chat/index.ts";
import type { ChatModel, GenerateOptions } from "../../inference/index.ts";
import type { PromptModel } from "../../inference/model/model.ts";
import { Vocabulary } from "../../inference/tokenizer/vocabulary.ts";
import { chatc } from "../built.ts";
import { duration, times } from "../figures.ts";
import type { Measure } from "../measure.ts";
import { SIZES, writeRandomModel } from "../models/random-model.ts";
import { type Contender, interleave } from "../race.ts";
import { MODEL, notMeasured, weightsOf } from "./generation/models.ts";

const { loadModel }: typeof import("../../inference/index.ts") = await import(
  new URL("../../dist/inference.js", import.meta.url).href
);

const REPLY_TOKENS = 64;
const CLIENTS = 8;
/** SmolLM2-135M's layers. The quicker the model, the more a mask's time shows. */
const SMALL_BODY = { hidden: 576, intermediate: 1536, layers: 30, heads: 9, groups: 3, headSize: 64 };
const TITLE = "Constrained decoding";
const METHOD =
  `${basename(MODEL)} replies greedily on the CPU with 8-bit weights, and so does a random model of SmolLM2-135M's ` +
  `size with each larger vocabulary. A step is the time of a reply of up to ${REPLY_TOKENS} tokens over their number, ` +
  "with its prompt cached and its grammar compiled. Free and constrained replies take turns. The JSON is a list of " +
  "records. The start is the time to the first token under a new schema, which is compiled then.";

const messages = [{ role: "user", content: "List fifty harbours, each with its name, depth and a short note." }];

/** The list is too long to end within a reply. */
function schemaOf(maxLength?: number): object {
  const text = { type: "string", ...(maxLength && { maxLength }) };
  const properties = { name: text, depth: { type: "integer" }, note: text };
  const items = { type: "object", properties, required: Object.keys(properties) };
  return { type: "object", properties: { harbours: { type: "array", items, minItems: 50 } }, required: ["harbours"] };
}

const inJson = (maxLength?: number): GenerateOptions => ({
  responseFormat: { type: "json_schema", json_schema: { name: "harbours", schema: schemaOf(maxLength) } },
});

function stepsOf(model: ChatModel, request: Request, options: GenerateOptions = {}, clients = 1): Contender {
  const reply = () =>
    model.generate(request, { ...options, temperature: 0, maxNewTokens: REPLY_TOKENS, speculate: false });
  return {
    name: "steps",
    async run(_, calls) {
      const start = performance.now();
      const replies = await Promise.all(Array.from({ length: clients }, reply));
      return { milliseconds: (calls * (performance.now() - start)) / replies[0].usage.completionTokens, output: null };
    },
  };
}

async function startOf(model: ChatModel, maxLength: number): Promise<number> {
  const start = performance.now();
  await model.generate({ messages }, { ...inJson(maxLength), maxNewTokens: 1 });
  return performance.now() - start;
}

async function measureModel(label: string, source: string, rounds: number): Promise<[string[][], string]> {
  const model = (await loadModel(source, { device: "cpu", dtype: "q8", emulateTools: true })) as PromptModel;
  try {
    const tools = [{ type: "function", function: { name: "record", parameters: schemaOf() } }];
    const described = chatc.adapt(model.tokenizer.template, { messages, tools }, { emulateTools: true }).messages;
    const free = (clients?: number): Contender => stepsOf(model, { messages }, {}, clients);
    const works: Record<string, Contender[]> = {
      'Tools under "auto"': [stepsOf(model, { messages: described }), stepsOf(model, { messages, tools })],
      JSON: [free(), stepsOf(model, { messages }, inJson())],
      "JSON, maxLength 200": [free(), stepsOf(model, { messages }, inJson(200))],
      [`JSON, ${CLIENTS} clients`]: [free(CLIENTS), stepsOf(model, { messages }, inJson(), CLIENTS)],
    };
    const rows: string[][] = [];
    let worst = 0;
    for (const [work, contenders] of Object.entries(works)) {
      const [unbound, bound] = await interleave(contenders, rounds);
      worst = Math.max(worst, bound / unbound);
      rows.push([label, work, duration(unbound), duration(bound), times(bound / unbound)]);
      console.error(rows.at(-1)?.join(" | "));
    }
    const starts = [await startOf(model, 201), await startOf(model, 2000)].map(duration);
    return [
      rows,
      `${label}: a constrained step takes at most ${times(worst)} the time of a free one. A reply starts in ` +
        `${starts[0]} with a maxLength of 201, and in ${starts[1]} with 2,000.`,
    ];
  } finally {
    await model.dispose();
  }
}

/** Without a tokenizer's folder, the vocabulary is of made-up words. Gives a label for the model. */
function writeModel(folder: string, tokenizer?: string): string {
  const file = tokenizer && join(tokenizer, "tokenizer.json");
  const vocabulary = file ? new Vocabulary(JSON.parse(readFileSync(file, "utf8"))).size : SIZES["0.6b"].vocabulary;
  writeRandomModel(folder, { ...SMALL_BODY, vocabulary });
  if (file) copyFileSync(file, join(folder, "tokenizer.json"));
  const name = tokenizer && basename(basename(tokenizer) === "models" ? dirname(tokenizer) : tokenizer);
  return `${vocabulary.toLocaleString("en-US")} tokens, ${name ?? "made up"}`;
}

export const measure: Measure = async ({ rounds, tokenizers }) => {
  const missing = await weightsOf(MODEL, "q8").catch((error: Error) => error);
  if (missing instanceof Error) return notMeasured(TITLE, METHOD, missing);
  const results = [await measureModel(basename(MODEL), MODEL, rounds)];
  const folder = mkdtempSync(join(tmpdir(), "chatc-bench-"));
  // The converted weights of a random model are of no use afterwards.
  process.env.CHATC_CACHE = join(folder, "cache");
  try {
    for (const [index, tokenizer] of (tokenizers ?? [undefined]).entries()) {
      const source = join(folder, `${index}`);
      results.push(await measureModel(writeModel(source, tokenizer), source, rounds));
    }
  } finally {
    rmSync(folder, { recursive: true });
  }
  const table = [["Model", "Constraint", "Free", "Constrained", "Ratio"], ...results.flatMap(([rows]) => rows)];
  return { title: TITLE, method: METHOD, table, findings: results.map(([, finding]) => finding) };
};
