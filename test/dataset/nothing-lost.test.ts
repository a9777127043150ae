// Every corpus template on every faulty row and on Glaive's chats. A mark in each text shows what reaches the prompt.
// Of Glaive's rows it takes one of each shape; CHATC_EVERY_ROW=1 takes them all, for some minutes.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { compileDefinition } from "../../compiler/compile.ts";
import { definitionOf, readTemplate, SPECIAL_TOKENS, templateNames } from "../../conformance/corpus.ts";
import { encoderOf } from "../../dataset/encoder.ts";
import { Renderer } from "../../dataset/lines/renderer.ts";
import { TextLines } from "../../dataset/lines/text-lines.ts";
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
  const problems = [];
  const seen = { written: 0, bad: 0, emulated: 0, lossy: 0 };
  for (const model of templateNames(corpus)) {
    const template = outcomeOf(() =>
      compileDefinition(definitionOf(model, readTemplate(corpus, model), SPECIAL_TOKENS)),
    );
    if (template.error) continue;
    const convert = (row, options = {}) => {
      const counts: Record<string, number> = {};
      const encode = encoderOf(new TextLines(new Renderer(template, { now, ...options })), { options });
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
        result = convert(row, { emulateTools: true });
        seen.emulated++;
      }
      seen[result.error ? "bad" : "written"]++;
      if (!result.error) for (const fault of faultsOf(result)) report(fault);
      else if (!["Error", "TemplateError"].includes(result.error.name)) report(`crashes: ${result.error.stack}`);
      else if ((result.error.kind ?? "request") === "request" && !NAMES_A_FIELD.test(result.error.message))
        report(result.error.message);

      const python = outcomeOf(() => ({ text: template.apply(requestOf(row, {}), { now }) })).text;
      const readsColumn = row.system && python?.includes(row.system);
      if (TWINS[name] && !readsColumn && text !== convert(TWINS[name](row)).text) report("differs from its twin");
      const asIs = convert(row, { asIs: true });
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

test.run();
