import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { Tokenizer } from "@huggingface/tokenizers";
import type { Message } from "../../chat/index.ts";
import { PYTHON } from "../../conformance/python.ts";
import type { PromptTokenizer } from "../../inference/tokenizer/chat-tokenizer.ts";
import { definitionOf } from "../../runtime/chat/template.ts";
import { INFERENCE, runNode } from "../built.ts";
import { chatFiles, corpusTokenizers, readChatFile, readWorkloads, tokenizerName } from "../corpus.ts";
import { duration, geometricMean, median, megabytes, times } from "../figures.ts";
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

interface Load {
  milliseconds: number;
  /** The most bytes that the whole process held. */
  peak: number;
}

const TURNS = 50;
const GROWING = `${TURNS} growing turns`;
const CHATS_PER_FILE = 40;

const LOADS = 3;
/** For loading, and for a tokenizer that comes without a template. */
const FORMAT = "chatml";

const { loadTokenizer }: typeof import("../../inference/index.ts") = await import(INFERENCE);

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
  const rows = readChatFile(file);
  const texts = new Set(rows.map(({ conversations }) => conversations.map(({ value }) => value).join("\n")));
  return [...texts].slice(0, CHATS_PER_FILE).map((content) => [{ role: "user", content }]);
}

function loadInNode(imports: string, load: string): string {
  const script = `${imports};
    const start = performance.now();
    ${load};
    console.log(JSON.stringify({ milliseconds: performance.now() - start, peak: process.resourceUsage().maxRSS * 1024 }));`;
  return runNode(["--input-type=module", "--eval", script]);
}

/** Two rows of the table: the time of a load, and its memory. */
function loadingOf(folder: string, { rounds, python }: Settings): string[][] {
  const file = join(folder, "tokenizer.json");
  const contenders = [
    () =>
      loadInNode(
        `import { loadTokenizer } from ${JSON.stringify(INFERENCE)}`,
        `await loadTokenizer(${JSON.stringify(folder)}, { template: "${FORMAT}" })`,
      ),
    () =>
      loadInNode(
        `import { readFileSync } from "node:fs"; import { Tokenizer } from "${import.meta.resolve("@huggingface/tokenizers")}"`,
        `new Tokenizer(JSON.parse(readFileSync(${JSON.stringify(file)}, "utf8")), {})`,
      ),
  ];
  const script = fileURLToPath(new URL("tokenize.py", import.meta.url));
  // Without -I, this folder's tokenize.py would stand in for Python's own module of that name.
  if (python) contenders.push(() => execFileSync(PYTHON, ["-I", script, file], { encoding: "utf8" }));
  const turns = Array.from({ length: Math.min(rounds, LOADS) }, () => contenders.map((run): Load => JSON.parse(run())));
  function rowOf(work: string, figure: keyof Load, show: (value: number) => string): string[] {
    const [ours, peers, rust] = contenders.map((_, index) => median(turns.map((turn) => turn[index][figure])));
    const [cell, ratio] = python ? [show(rust), times(rust / ours)] : ["", ""];
    return [tokenizerName(folder), work, show(ours), "", show(peers), cell, times(peers / ours), ratio];
  }
  return [rowOf("loading", "milliseconds", duration), rowOf("loading: peak memory", "peak", megabytes)];
}

async function rowsOf(folder: string, { corpus, rounds, python, workloads }: Settings): Promise<Row[]> {
  const file = join(folder, "tokenizer.json");
  const ours = (await loadTokenizer(folder).catch(() =>
    loadTokenizer(folder, { template: FORMAT }),
  )) as PromptTokenizer;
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
    const job = { file, source, special_tokens: specialTokens, chats };
    const contenders = [chatc("parse"), chatc("escape"), { ...javascript, peer: true }];
    const timings = await race(
      [...contenders, ...(python && !texts ? [pythonContender("tokenize", job)] : [])],
      rounds,
    );
    return {
      model: tokenizerName(folder),
      work,
      parse: timings[0],
      escape: timings[1],
      peers: timings[2],
      python: timings[3],
    };
  }

  const wanted = (work: string): boolean => workloads?.some((part) => work.includes(part)) ?? true;
  const rows = wanted(GROWING) ? [await rowOf(GROWING, growingChats(corpus))] : [];
  for (const chats of chatFiles(corpus)) {
    const work = `unseen: ${basename(chats, ".json")}`;
    if (wanted(work)) rows.push(await rowOf(work, unseenChats(chats)));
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
  const folders = [...corpusTokenizers(settings.corpus), ...(settings.tokenizers ?? [])];
  // These come first, since a new process's peak starts from the size of this one.
  const loading = folders.flatMap((folder) => loadingOf(folder, settings));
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
      "and @huggingface/tokenizers; Python is transformers on the Rust library that it installs. Faster ones " +
      "exist, so unseen text has a section of its own for them. A † marks ids that are not chatc's. " +
      `Each load is a new process, at most ${LOADS} times, and its memory is that of the whole process.`,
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
      ...loading,
    ],
    findings: folders.length
      ? [...findingsOf(GROWING, growing), ...findingsOf("Unseen text", unseen)]
      : ["Not measured: the corpus has no tokenizers/NAME/tokenizer.json."],
  };
};
