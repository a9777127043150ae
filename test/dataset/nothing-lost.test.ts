// Every corpus template on every faulty row and on Glaive's chats. A mark in each text shows what reaches the prompt.
// Of Glaive's rows it takes one of each shape; CHATC_EVERY_ROW=1 takes them all, for some minutes.
// Every template's prompts are also compared with those that are served.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { adaptChat } from "../../chat/adapt/adapt.ts";
import { readChat } from "../../chat/model/read.ts";
import { parseReply } from "../../chat/reply/reply.ts";
import { encoderOf } from "../../dataset/encoder.ts";
import { Renderer } from "../../dataset/lines/renderer.ts";
import { TextLines } from "../../dataset/lines/text-lines.ts";
import { attempt } from "../../runtime/attempt.ts";
import { everyTemplate } from "../reply/corpus-templates.ts";
import { corpus, corpusTest } from "../support/needs.ts";
import { requestOf } from "./support.ts";

const now = new Date(2025, 2, 7);
const read = (...path) => readFileSync(join(corpus, ...path), "utf8");
const outcomeOf = (work) => {
  try {
    return work();
  } catch (error) {
    return { error };
  }
};

function faultyRows() {
  return readdirSync(join(corpus, "faults/rows")).flatMap((file) =>
    read("faults/rows", file)
      .trim()
      .split("\n")
      .map((line, index) => [`${file}:${index + 1}`, JSON.parse(line)]),
  );
}

function glaiveRows() {
  const shapes = new Map();
  for (const file of ["glaive_toolcall_en_demo.json", "glaive_toolcall_zh_demo.json"]) {
    for (const [index, row] of JSON.parse(read("chats", file)).entries()) {
      const steps = row.conversations.map(({ from }, at) => `${row.conversations[at - 1]?.from}>${from}`);
      const shape = `${[...new Set(steps)].sort()} ${row.tools.length > 2}`;
      const name = `${file}:${index + 1}`;
      if (!shapes.has(shape)) shapes.set(process.env.CHATC_EVERY_ROW ? name : shape, [name, row]);
    }
  }
  return [...shapes.values()];
}

/** A copy of the row with marks in it, and the marks of what must be printed once, at least once, or else be counted. */
function marked(original) {
  const row = structuredClone(original);
  const marks = { once: [], often: [], reasoning: [] };
  let count = 0;
  const mark = (kind) => marks[kind][marks[kind].push(`xk${count++}x`) - 1];
  const inText = (text) => text.replace(/\w\b|\p{Script=Han}/u, (end) => end + mark("once"));
  const inContent = (content) => {
    if (Array.isArray(content)) return content.map((part) => ({ ...part, text: inText(part.text) }));
    const [, thought, rest] = /^<think>(.*)<\/think>(.*)$/s.exec(content) ?? [];
    return thought
      ? `<think>${thought.replace(/\w\b/, `$&${mark("reasoning")}`)}</think>${inText(rest)}`
      : inText(content);
  };
  const inValues = (values) =>
    Object.fromEntries(
      Object.entries(values ?? {}).map(([key, value]) =>
        value === null
          ? [key, value]
          : [key + mark("often"), typeof value === "string" ? value + mark("often") : value],
      ),
    );
  const inCall = (called) => {
    const { arguments: values } = called;
    called.arguments = typeof values === "string" ? JSON.stringify(inValues(JSON.parse(values))) : inValues(values);
    return called;
  };
  if (row.system) row.system = inText(row.system);
  for (const turn of [...(row.messages ?? row.conversations), ...(row.chosen ? [row.chosen, row.rejected] : [])]) {
    if (turn.reasoning_content) turn.reasoning_content += mark("reasoning");
    if (turn.content) turn.content = inContent(turn.content);
    if (turn.from === "function_call") turn.value = JSON.stringify([JSON.parse(turn.value)].flat().map(inCall));
    else if (turn.value) turn.value = inText(turn.value);
    for (const call of turn.tool_calls ?? []) inCall(call.function);
  }
  if (row.tools) {
    const tools = typeof row.tools === "string" ? JSON.parse(row.tools) : row.tools;
    for (const tool of tools) (tool.function ?? tool).description += mark("often");
    row.tools = tools;
  }
  return { row, marks };
}

/** What is wrong with a text, by name. */
function faultsIn(text, { once, often, reasoning }, droppedReasoning) {
  const times = (mark) => text.split(mark).length - 1;
  const faults = {
    "loses a text": once.some((mark) => !times(mark)),
    "repeats a text": once.some((mark) => times(mark) > 1),
    "loses an argument or a tool": often.some((mark) => !times(mark)),
    "loses reasoning": reasoning.filter((mark) => !times(mark)).length !== droppedReasoning,
    "prints a list of parts": /['"]text['"]: ['"]\w+xk/.test(text),
    "encodes arguments twice": /xk\d+x\\":/.test(text.replace(new RegExp(`(${once.join("|")})`, "g"), "")),
  };
  return Object.keys(faults).filter((name) => faults[name]);
}

const NAMES_A_FIELD = /\b(messages|conversations)\[\d+\]|\btools\b|\bsystem\b|\b(chosen|rejected)\b/;
const withoutNulls = (row) => JSON.parse(JSON.stringify(row, (_, value) => value ?? undefined));
/** The rows whose fault leaves every mark in place, and so shows only beside the row as it should be. */
const TWINS = {
  "roles.jsonl:1": (row) => ({ messages: row.messages.with(0, { ...row.messages[0], role: "user" }) }),
  "roles.jsonl:2": (row) => ({ messages: row.messages.with(0, { ...row.messages[0], role: "user" }) }),
  ...Object.fromEntries([1, 2, 3].map((line) => [`struct_padded.jsonl:${line}`, withoutNulls])),
  "system_column.jsonl:1": (row) => ({ messages: [{ role: "system", content: row.system }, ...row.messages] }),
};

corpusTest("no text is lost without a bad row or a count", () => {
  const rows = [...faultyRows(), ...glaiveRows()].map(([name, row]) => ({ name, ...marked(row) }));
  const requests = new Map(rows.map(({ row }) => [row, outcomeOf(() => requestOf(row, {}))]));
  const problems = [];
  const seen = { written: 0, bad: 0, emulated: 0, lossy: 0 };
  for (const [model, template] of everyTemplate()) {
    const [plain, emulating, asPython] = [{}, { emulateTools: true }, { asIs: true }].map((options) =>
      encoderOf(new TextLines(new Renderer(template, { now, ...options })), { options }),
    );
    const convert = (row, encode = plain) => {
      const counts: Record<string, number> = {};
      return outcomeOf(() => {
        let text = "";
        encode(row, counts, ({ columns }) => (text += Object.values(columns).join("")));
        // The end token that is added is no change of the template's text.
        return { counts, text: counts.addedEnds ? text.replace(/<\/s>$/, "") : text };
      });
    };
    for (const { name, row, marks } of rows) {
      const report = (problem) => problems.push(`${model} ${name}: ${problem}`);
      const faultsOf = ({ text, counts }) => faultsIn(text, marks, counts.droppedReasoning ?? 0);

      let result = convert(row);
      const { text } = result;
      if (result.error?.message.includes("--emulate-tools")) {
        result = convert(row, emulating);
        seen.emulated++;
      }
      seen[result.error ? "bad" : "written"]++;
      if (!result.error) for (const fault of faultsOf(result)) report(fault);
      else if (!["Error", "TemplateError"].includes(result.error.name)) report(`crashes: ${result.error.stack}`);
      else if ((result.error.kind ?? "request") === "request" && !NAMES_A_FIELD.test(result.error.message))
        report(result.error.message);

      const python = outcomeOf(() => ({ text: template.apply(requests.get(row), { now }) })).text;
      const readsColumn = row.system && python?.includes(row.system);
      if (TWINS[name] && !readsColumn && text !== convert(TWINS[name](row)).text) report("differs from its twin");
      const asIs = convert(row, asPython);
      if (!row.chosen && asIs.text !== python) report("as is, differs from apply");
      if (asIs.error) continue;
      if (asIs.counts.lossyRows || asIs.counts.shortenedPrompts) seen.lossy++;
      else if (!row.chosen && !asIs.counts.ignoredWeights && text !== python) report("as is, differs with no count");
      else for (const fault of faultsOf(asIs)) report(`as is, ${fault} with no count`);
    }
  }
  assert.equal(problems, []);
  // Refusing everything would lose nothing either.
  assert.ok(seen.written > 5 * seen.bad && seen.emulated && seen.lossy, JSON.stringify(seen));
});

/** The first end every rendering with instructions, which stay in the completion. The others word a prompt and a chat apart. */
const KNOWN = {
  misread: ["c4ai-command-r-v01", "c4ai-command-r-v01-hfjs", "command-r-v01-rag", "command-r-v01-tool-use"],
  refused: [
    "granite3-guardian-2b-gguf",
    "llama-guard-3-11b-vision",
    "llama-guard3-8b-gguf",
    "mistral-small-tool-call-mistralrs",
    "shieldgemma-27b-gguf",
  ],
};

corpusTest("every template's row has the served prompt, and a completion that reads back as the answer", () => {
  const prompt = [
    { role: "system", content: "Be brief." },
    { role: "user", content: "Which boat?" },
  ];
  const problems = {};
  let followed = 0;
  for (const [name, template] of everyTemplate()) {
    const encode = encoderOf(new TextLines(new Renderer(template, { now })), { options: {} });
    for (const thought of [{}, { reasoning_content: "It leaves at noon.", enable_thinking: true }]) {
      const { reasoning_content, ...variables } = thought;
      const answer = { role: "assistant", content: "The Petrel.", reasoning_content };
      const render = (request) => attempt(() => adaptChat(template, readChat({ ...variables, ...request }), { now }));
      const [served, whole] = [
        render({ messages: prompt, add_generation_prompt: true }),
        render({ messages: [...prompt, answer] }),
      ];
      if (served instanceof Error || whole instanceof Error) continue;
      const report = (problem) => (problems[problem] = [...new Set([...(problems[problem] ?? []), name])]);
      const counts: Record<string, number> = {};
      try {
        encode({ prompt, completion: [answer], ...variables }, counts, ({ columns }) => {
          if (columns.prompt !== served.prompt) report("another prompt");
          if (whole.prompt.startsWith(served.prompt)) return;
          followed++;
          const reply = parseReply(template, columns.completion, served.request);
          const wanted = counts.droppedReasoning ? undefined : reasoning_content;
          if (reply.content.trim() !== answer.content || (reply.reasoning_content?.trim() || undefined) !== wanted)
            report("misread");
        });
      } catch (error) {
        report(error.message.includes("can't follow the prompt") ? "refused" : error.message);
      }
    }
  }
  assert.equal(problems, KNOWN);
  assert.ok(followed > 50, `${followed}`);
});

test.run();
