import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { Tokenizer } from "@huggingface/tokenizers";
import type { Message } from "../../chat/index.ts";
import type { PromptTokenizer } from "../../inference/tokenizer/chat-tokenizer.ts";
import { definitionOf } from "../../runtime/chat/template.ts";
import { readWorkloads } from "../corpus.ts";
import { geometricMean, times } from "../figures.ts";
import type { Measure, Settings } from "../measure.ts";
import { huggingFace } from "../peers.ts";
import { pythonContender } from "../python.ts";
import { type Contender, cellOf, contender, race, type Timing } from "../race.ts";

interface Row {
  model: string;
  work: string;
  parse: Timing;
  escape: Timing;
  peers: Timing;
  python?: Timing;
}

const TURNS = 50;
const GROWING = `${TURNS} growing turns`;
const CHATS_PER_FILE = 40;

const { loadTokenizer }: typeof import("../../inference/index.ts") = await import(
  new URL("../../dist/inference.js", import.meta.url).href
);

const filesIn = (folder: string): string[] =>
  existsSync(folder) ? readdirSync(folder).map((name) => join(folder, name)) : [];

/** What a server is asked at each turn of the longest workload. */
function growingChats(corpus: string): Message[][] {
  const [messages] = readWorkloads(corpus)
    .map(({ requests }) => requests[0].messages)
    .sort((left, right) => right.length - left.length);
  const questions = [...messages.keys()].filter((index) => messages[index].role === "user");
  return questions.slice(0, TURNS).map((index) => messages.slice(0, index + 1));
}

/** Each ShareGPT conversation as one message, so that no stretch of text comes twice. */
function unseenChats(file: string): Message[][] {
  const rows: { conversations: { value: string }[] }[] = JSON.parse(readFileSync(file, "utf8"));
  const texts = new Set(rows.map(({ conversations }) => conversations.map(({ value }) => value).join("\n")));
  return [...texts].slice(0, CHATS_PER_FILE).map((content) => [{ role: "user", content }]);
}

async function rowsOf(folder: string, { corpus, rounds, python }: Settings): Promise<Row[]> {
  const file = join(folder, "tokenizer.json");
  const ours = (await loadTokenizer(folder)) as PromptTokenizer;
  const { sources, specialTokens } = definitionOf(ours.template);
  const { source } = sources.find(({ name }) => name === "default") ?? sources[0];
  const render = huggingFace(source);
  const theirs = new Tokenizer(JSON.parse(readFileSync(file, "utf8")), {});
  const requestOf = (messages: Message[]) => ({ messages, add_generation_prompt: true });

  async function rowOf(work: string, chats: Message[][]): Promise<Row> {
    // On unseen text the peers are given the prompts, and only tokenize.
    const texts = work === GROWING ? undefined : chats.map((chat) => ours.template.apply(requestOf(chat)));
    const chatc = (controlTokens: "parse" | "escape"): Contender =>
      contender(`chatc, ${controlTokens}`, () => {
        ours.encoder.emptyCaches();
        return chats.map((chat) => ours.encode(requestOf(chat), { controlTokens }).ids);
      });
    const javascript = contender("JavaScript peers", () => {
      (theirs.model as { clear_cache?(): void }).clear_cache?.();
      const prompts = texts ?? chats.map((chat) => render({ ...specialTokens, ...requestOf(chat) }));
      return prompts.map((text) => theirs.encode(text, { add_special_tokens: false }).ids);
    });
    const job = texts ? { file, texts } : { file, source, special_tokens: specialTokens, chats };
    const contenders = [chatc("parse"), chatc("escape"), { ...javascript, peer: true }];
    const timings = await race([...contenders, ...(python ? [pythonContender("tokenize", job)] : [])], rounds);
    return {
      model: basename(folder),
      work,
      parse: timings[0],
      escape: timings[1],
      peers: timings[2],
      python: timings[3],
    };
  }

  const rows = [await rowOf(GROWING, growingChats(corpus))];
  for (const chats of filesIn(join(corpus, "chats")).filter((name) => name.endsWith(".json"))) {
    rows.push(await rowOf(`unseen: ${basename(chats, ".json")}`, unseenChats(chats)));
  }
  return rows;
}

const speedOf = (row: Row, other: "peers" | "python" | "escape"): number =>
  (row[other]?.milliseconds ?? Number.NaN) / row.parse.milliseconds;

function findingsOf(label: string, rows: Row[]): string[] {
  if (!rows.length) return [];
  const summary = (other: "peers" | "python" | "escape"): string => {
    const ratios = rows.map((row) => speedOf(row, other));
    return `${times(geometricMean(ratios))} (${times(Math.min(...ratios))} to ${times(Math.max(...ratios))})`;
  };
  const python = rows[0].python ? ` and ${summary("python")} Python` : "";
  return [`${label}: ${summary("peers")} the JavaScript peers${python}. Escaping takes ${summary("escape")} the time.`];
}

export const measure: Measure = async (settings) => {
  const folders = filesIn(join(settings.corpus, "tokenizers")).filter((one) => existsSync(join(one, "tokenizer.json")));
  const rows: Row[] = [];
  for (const folder of folders) rows.push(...(await rowsOf(folder, settings)));
  const growing = rows.filter(({ work }) => work === GROWING);
  const unseen = rows.filter(({ work }) => work !== GROWING);
  return {
    title: "From messages to token ids",
    method:
      "Each model has its own template, and every cache of every contender is emptied before each run. Growing turns " +
      "encode the longest workload again after each question, as a server does. Unseen text is the first " +
      `${CHATS_PER_FILE} chats of a file, which the peers only tokenize. The JavaScript peers are @huggingface/jinja ` +
      "and @huggingface/tokenizers; Python is transformers on the Rust library. A † marks ids that are not chatc's.",
    table: [
      [
        "Tokenizer",
        "Work",
        "chatc",
        "chatc, escaping",
        "JavaScript peers",
        "Python",
        "Against the peers",
        "Against Python",
      ],
      ...rows.map((row) => [
        row.model,
        row.work,
        ...[row.parse, row.escape, row.peers, row.python].map((timing) => (timing ? cellOf(timing) : "")),
        times(speedOf(row, "peers")),
        row.python ? times(speedOf(row, "python")) : "",
      ]),
    ],
    findings: rows.length
      ? [...findingsOf(GROWING, growing), ...findingsOf("Unseen text", unseen)]
      : ["Not measured: the corpus has no tokenizers/NAME/tokenizer.json."],
  };
};
