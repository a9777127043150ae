import { createRequire } from "node:module";
import { availableParallelism } from "node:os";
import { basename, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import type { ChatModel, GenerateOptions, Reply } from "../../inference/index.ts";
import { median, perSecond, times } from "../figures.ts";
import type { Measure } from "../measure.ts";

const FILE = process.env.CHATC_BENCH_GGUF;
const TITLE = "Speculation";
const MOST_ROUNDS = 2;
const METHOD =
  `${FILE ? basename(FILE) : "A GGUF file"} replies greedily on the CPU, with and without drafts, in interleaved turns. ` +
  "A figure is the tokens a second after the first. node-llama-cpp is given the same ids, and drafts with its " +
  "InputLookupTokenPredictor at its defaults, in one turn. It has no grammar here, and so sits out the constrained rows.";

const CODE = `export function summarize(orders, taxRate) {
  const paid = orders.filter((order) => order.status === "paid");
  const subtotal = paid.reduce((sum, order) => sum + order.price * order.quantity, 0);
  const shipping = subtotal > 100 ? 0 : 7.5;
  const tax = Math.round(subtotal * taxRate * 100) / 100;
  const customers = new Set(paid.map((order) => order.customerId));
  return { count: paid.length, customers: customers.size, total: subtotal + shipping + tax };
}`;

const textFields = (...names: string[]): Record<string, unknown> => ({
  type: "object",
  properties: Object.fromEntries(names.map((name) => [name, { type: "string" }])),
  required: names,
  additionalProperties: false,
});

interface Workload {
  content: string;
  tools?: object[];
  options: GenerateOptions;
}

const WORKLOADS: Record<string, Workload> = {
  "An edit of a file": {
    content: `Change the shipping from 7.5 to 9. Reply with the whole file, and nothing else.\n\n\`\`\`js\n${CODE}\n\`\`\``,
    options: { maxNewTokens: 128 },
  },
  "A forced call": {
    content: "Move src/components/checkout/PaymentForm.tsx to src/features/billing/forms/PaymentForm.tsx.",
    tools: [
      {
        type: "function",
        function: {
          name: "move_file",
          description: "Moves a file",
          parameters: textFields("source_path", "destination_path"),
        },
      },
    ],
    options: { maxNewTokens: 72, toolChoice: "required" },
  },
  "A JSON reply": {
    content:
      "Give this contact as JSON: Maria Okafor is Head of Procurement at Northwind Traders Limited. Write to " +
      "maria.okafor@northwind.example.com, or to 14 Harbour Street, Wellington.",
    options: {
      maxNewTokens: 72,
      responseFormat: {
        type: "json_schema",
        json_schema: { name: "contact", schema: textFields("full_name", "job_title", "company", "email_address") },
      },
    },
  },
  "New text": { content: "Write a long story about sailors.", options: { maxNewTokens: 64 } },
};

const requestOf = ({ content, tools }: Workload): Parameters<ChatModel["generate"]>[0] => ({
  messages: [{ role: "user", content }],
  add_generation_prompt: true,
  ...(tools && { tools }),
});

/** A call's text is held back, so the time to the first token is that of a reply of one. Its prompt must be cached. */
async function timeChatc(
  model: ChatModel,
  work: Workload,
  speculate: boolean,
): Promise<Reply["usage"] & { speed: number }> {
  const options = { ...work.options, temperature: 0, speculate };
  const began = performance.now();
  await model.generate(requestOf(work), { ...options, maxNewTokens: 1 });
  const first = performance.now() - began;
  const { usage } = await model.generate(requestOf(work), options);
  return { ...usage, speed: (1000 * (usage.completionTokens - 1)) / (performance.now() - began - 2 * first) };
}

/** For each prompt, the tokens a second without drafts and with them. */
async function timeLlamaCpp(folder: string, prompts: { ids: number[]; limit: number }[]): Promise<number[][]> {
  const installed = createRequire(join(resolve(folder), "_")).resolve("node-llama-cpp");
  const { getLlama, InputLookupTokenPredictor } = await import(pathToFileURL(installed).href);
  const llama = await getLlama({ gpu: false, build: "never", logLevel: "error" });
  const model = await llama.loadModel({ modelPath: FILE });
  async function speedOf(ids: number[], limit: number, tokenPredictor?: object): Promise<number> {
    const context = await model.createContext({ contextSize: 1024, threads: availableParallelism() });
    const arrivals: number[] = [];
    for await (const _ of context.getSequence({ tokenPredictor }).evaluate(ids, { temperature: 0 })) {
      if (arrivals.push(performance.now()) === limit) break;
    }
    await context.dispose();
    return (1000 * (arrivals.length - 1)) / (arrivals[arrivals.length - 1] - arrivals[0]);
  }
  const speeds: number[][] = [];
  for (const { ids, limit } of prompts) {
    speeds.push([await speedOf(ids, limit), await speedOf(ids, limit, new InputLookupTokenPredictor())]);
  }
  await llama.dispose();
  return speeds;
}

export const measure: Measure = async ({ rounds, workloads: parts }) => {
  if (!FILE)
    return {
      title: TITLE,
      method: METHOD,
      table: [["No model"]],
      findings: ["Not measured. Set CHATC_BENCH_GGUF to a GGUF file."],
    };
  const { loadModel }: typeof import("../../inference/index.ts") = await import(
    new URL("../../dist/inference.js", import.meta.url).href
  );
  const model = await loadModel(FILE, { device: "cpu", emulateTools: true });
  const chosen = Object.entries(WORKLOADS).filter(([name]) => !parts || parts.some((part) => name.includes(part)));
  const rows = new Map<Workload, string[]>();
  const gains: string[] = [];
  for (const [name, work] of chosen) {
    await model.generate(requestOf(work), { ...work.options, maxNewTokens: 1 });
    const turns = [];
    for (let round = 0; round < Math.min(rounds, MOST_ROUNDS); round++) {
      turns.push([await timeChatc(model, work, false), await timeChatc(model, work, true)]);
    }
    const plain = median(turns.map(([{ speed }]) => speed));
    const drafting = median(turns.map(([, { speed }]) => speed));
    const [[, { completionTokens, acceptedTokens, draftedTokens }]] = turns;
    const counts = [`${completionTokens}`, `${acceptedTokens} of ${draftedTokens}`];
    rows.set(work, [name, ...counts, perSecond(plain), perSecond(drafting), times(drafting / plain)]);
    gains.push(`${name.replace(/^./, (letter) => letter.toLowerCase())} ${times(drafting / plain)}`);
    console.error(rows.get(work)?.join(" | "));
  }
  const free = [...rows.keys()].filter(({ options }) => !options.toolChoice && !options.responseFormat);
  const prompts = free.map((work) => ({
    ids: Array.from(model.tokenizer.encode(requestOf(work)).ids),
    limit: work.options.maxNewTokens as number,
  }));
  await model.dispose();

  const heading = ["Reply", "Tokens", "Drafted tokens accepted", "chatc, plain", "With drafts", "Gain"];
  const folder = process.env.CHATC_BENCH_LLAMA;
  if (folder) {
    heading.push("node-llama-cpp, plain", "With drafts");
    const speeds = await timeLlamaCpp(folder, prompts);
    for (const [work, row] of rows)
      row.push(...(speeds[free.indexOf(work)]?.map((speed) => perSecond(speed)) ?? ["", ""]));
  }
  const findings = [`Against chatc's own plain decoding, drafts give ${gains.join(", ")}.`];
  return { title: TITLE, method: METHOD, table: [heading, ...rows.values()], findings };
};
