import { createHash } from "node:crypto";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Message } from "../../chat/index.ts";
import { PYTHON, PYTHON_NEEDED } from "../../conformance/python.ts";
import { definitionOf } from "../../runtime/chat/template.ts";
import { CLI, INFERENCE, inTemporaryFolder, runNode } from "../built.ts";
import { readChats, type ShareGptChat, tokenizerName } from "../corpus.ts";
import { duration, megabytes, times } from "../figures.ts";
import type { Measure, Report, Settings } from "../measure.ts";
import { PEERS_NEEDED, PEERS_PYTHON, RUST_PEERS, runPeer, runPython } from "../rust-peers.ts";

interface Timed {
  /** Of the work, which comes after the imports. */
  milliseconds: number;
  imports: number;
}

const TITLE = "Datasets with masks";
const HEADING = ["Job", "Writes", "Time", "Without imports"];
/** Each job takes seconds, which evens out the noise, so it is run once. */
const ROWS = 24_000;
const ROLES: Record<string, string> = { human: "user", gpt: "assistant", observation: "tool" };

const { loadTokenizer }: typeof import("../../inference/index.ts") = await import(INFERENCE);

/** The chat as transformers takes it. Each text starts with the row's number, so that no cache holds a whole one. */
function rowOf({ conversations, tools }: ShareGptChat, number: number): string {
  const messages = conversations.map(({ from, value }): Message => {
    if (from in ROLES) return { role: ROLES[from], content: `${number} ${value}` };
    return { role: "assistant", content: "", tool_calls: [{ type: "function", function: JSON.parse(value) }] };
  });
  const functions = JSON.parse(tools || "[]").map((tool: { description: string }) => ({
    type: "function",
    function: { ...tool, description: `${number} ${tool.description}` },
  }));
  return `${JSON.stringify({ messages, tools: functions.length ? functions : undefined })}\n`;
}

function digestOf(output: string): string {
  const hash = createHash("sha256");
  // Both sides write the ids first, without spaces.
  for (const [ids] of readFileSync(output, "latin1").matchAll(/^\{"input_ids":\[[^\]]*\]/gm)) hash.update(ids);
  return hash.digest("hex");
}

async function measureIn(folder: string, settings: Settings): Promise<Report> {
  const [model] = settings.tokenizers ?? [];
  const chats = readChats(settings.corpus);
  const lack = [
    !PEERS_PYTHON && PEERS_NEEDED,
    !settings.python && `it takes ${PYTHON_NEEDED}`,
    !chats.length && "the corpus has no chats/",
    !model && "`--tokenizers` names no model whose template prints tools",
  ].find(Boolean);
  if (lack) return { title: TITLE, method: `Not measured: ${lack}.`, table: [HEADING], findings: [] };

  const [rows, prompts, output] = ["rows.jsonl", "prompts.json", "ids.jsonl"].map((name) => join(folder, name));
  writeFileSync(
    rows,
    Array.from({ length: ROWS }, (_, number) => rowOf(chats[number % chats.length], number)).join(""),
  );
  const { sources, specialTokens } = definitionOf((await loadTokenizer(model)).template);
  const chat_template = Object.fromEntries(sources.map(({ name, source }) => [name, source]));
  const job = JSON.stringify({ ...specialTokens, chat_template });

  const start = performance.now();
  runNode([CLI, "dataset", model, rows, "--mask", "--threads", "1", "-o", output]);
  const ours = performance.now() - start;
  const digest = digestOf(output);
  const rendering = runPython<Timed>(PYTHON, new URL("masks.py", import.meta.url), [job, rows, prompts]);
  const peers = RUST_PEERS.map((peer) => {
    const { milliseconds, imports } = runPeer<Timed>(peer, [join(model, "tokenizer.json"), prompts, output]);
    if (digestOf(output) !== digest) throw new Error(`chatc and ${peer} give different ids`);
    const work = rendering.milliseconds + milliseconds;
    return { peer, work, whole: work + rendering.imports + imports };
  });
  const against = (figure: "work" | "whole"): string => times(Math.min(...peers.map((one) => one[figure])) / ours);
  return {
    title: TITLE,
    method:
      `${ROWS.toLocaleString("en-US")} rows (${megabytes(statSync(rows).size)}) of JSON Lines go from file to file on one ` +
      `thread, once, with the template and tokenizer of ${tokenizerName(model)}. They are the corpus's ${chats.length} chats ` +
      "with their tools, over and over, with the row's number before each text. The ids are compared. **Python computes " +
      "no mask**: that takes `{% generation %}` tags in the template, and offsets, which these peers don't give. " +
      "chatc's time is that of the whole process. Python's is that of importing, reading with `json`, rendering, loading the " +
      "peer, tokenizing in batches and writing with `json`. It leaves out starting the interpreter, and handing the prompts " +
      "from transformers' environment to that of the peers.",
    table: [
      HEADING,
      ["`chatc dataset --mask --threads 1`", "ids and masks", duration(ours), ""],
      [
        "`apply_chat_template` alone",
        "nothing",
        duration(rendering.milliseconds + rendering.imports),
        duration(rendering.milliseconds),
      ],
      ...peers.map(({ peer, whole, work }) => [
        `\`apply_chat_template\`, then \`${peer}\``,
        "ids",
        duration(whole),
        duration(work),
      ]),
    ],
    findings: [
      `With masks, chatc is ${against("whole")} as fast as Python's fastest way to the ids alone, and ${against("work")} if Python's imports are not counted.`,
    ],
  };
}

export const measure: Measure = (settings) => inTemporaryFolder((folder) => measureIn(folder, settings));
