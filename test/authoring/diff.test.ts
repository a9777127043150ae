import fc from "fast-check";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { changesBetween } from "../../authoring/diff/changes.ts";
import { diff } from "../../authoring/diff/diff.ts";
import { format } from "../../authoring/format/format.ts";
import { addDiff } from "../../cli/diff.ts";
import { definitionOf, OWN_CASES, readTemplate } from "../../conformance/corpus.ts";
import { CHATML } from "../check/checked.ts";
import { chatc as built } from "../cli/chatc.ts";
import { folderWith } from "../support/hub.ts";
import { chatcWith } from "../support/in-process.ts";

const chatc = chatcWith(addDiff);
const causesOf = (a, b) => diff(definitionOf("a", a), definitionOf("b", b)).causes;
const rolesIn = ({ request }) => request.messages.map(({ role }) => role).join();

test("a template that is only laid out otherwise has no difference", () => {
  const definition = definitionOf("a", readTemplate(OWN_CASES, "json-calls"));
  assert.equal(causesOf(definition.sources[0].source, format(definition, definition.sources[0])), []);
});

test("each cause comes once, with its smallest request", () => {
  const changed = `{{ raise_exception('No system') if messages[0].role == 'system' }}${CHATML.replace("assistant\\n", "assistant\\n<think>")}`;
  const [prompt, system, ...others] = causesOf(CHATML, changed);
  assert.equal(
    [rolesIn(prompt), prompt.request.add_generation_prompt, prompt.changes.at(-1)],
    ["user", true, { in: "b", text: "<think>" }],
  );
  assert.equal([rolesIn(system), system.b, others], ["system", { error: "No system" }, []]);
});

test("a default system message is one cause, whatever follows it", () => {
  const lead = "{% if messages[0].role != 'system' %}<|im_start|>system\nYou are an assistant<|im_end|>\n{% endif %}";
  assert.equal(causesOf(CHATML, lead + CHATML).map(rolesIn), ["user"]);
});

test("a cause's texts are as short as they can be", () => {
  const [{ request }] = causesOf(CHATML, `${CHATML}{{ '!' if tools }}`);
  assert.equal([request.messages[0].content, request.tools[0].function.description], ["Hi", "Hi"]);
});

test("spaces that two sentences share by chance don't part their difference", () => {
  assert.equal(changesBetween("<s>one two three</s>", "<s>four five six</s>"), [
    { in: "both", text: "<s>" },
    { in: "a", text: "one two three" },
    { in: "b", text: "four five six" },
    { in: "both", text: "</s>" },
  ]);
});

test("the changes spell both prompts", () => {
  const prompt = fc.string({ unit: fc.constantFrom("a", "word", " ", "\n", "<s>", "<", ">", "😀"), maxLength: 30 });
  const spelt = (changes, side) => changes.flatMap((run) => (["both", side].includes(run.in) ? run.text : [])).join("");
  const holds = (a, b) => spelt(changesBetween(a, b), "a") === a && spelt(changesBetween(a, b), "b") === b;
  fc.assert(fc.property(prompt, prompt, holds), { seed: 1, numRuns: 500 });
});

for (const [condition, shows] of [
  ["effort == 'low'", ({ effort }) => effort === "low"],
  ["messages[-1].role == 'critic'", ({ messages }) => messages.at(-1).role === "critic"],
  ["'/fast' in messages[-1].content | string", ({ messages }) => messages.at(-1).content.includes("/fast")],
  ["messages | length > 10", ({ messages }) => messages.length === 11],
  ["messages[-1].tool_calls == []", ({ messages }) => messages.at(-1).tool_calls.length === 0],
  ["tools and '$ref' in tools | tojson", ({ tools }) => JSON.stringify(tools).includes("$ref")],
  ["tools and enable_thinking is false", ({ tools }) => tools.length === 1],
]) {
  test(`a difference that shows only if ${condition} is found`, () => {
    const causes = causesOf(CHATML, `${CHATML}{{ '!' if ${condition} }}`);
    assert.ok(causes.length === 1 && shows(causes[0].request), JSON.stringify(causes));
  });
}

test("the command exits with 0, 1 or 2, and also tries --requests", async () => {
  const rare = `${CHATML}{{ '!' if messages[0].content | string | length == 77 }}`;
  const chat = JSON.stringify({ instruction: "x".repeat(77), output: "y" });
  const cwd = folderWith({
    "a.jinja": CHATML,
    "b.jinja": CHATML.replace("<|im_end|>\\n", "<|im_end|>"),
    "rare.jinja": rare,
    "rows.jsonl": chat,
  });
  const run = (...args) => chatc(["diff", "a.jinja", ...args], { cwd });
  const results = await Promise.all([
    run("rare.jinja"),
    built(["diff", "a.jinja", "b.jinja"], { cwd }),
    run("absent.jinja"),
    run("rare.jinja", "--requests", "rows.jsonl", "--json"),
  ]);
  assert.equal(
    results.map(({ status }) => status),
    [0, 1, 2, 1],
  );
  assert.match(results[1].stdout, "A: <|im_start|>user\\nHi<|im_end|>[-\\n-]\n   B: <|im_start|>user\\nHi<|im_end|>\n");
  assert.equal(JSON.parse(results[3].stdout).causes.map(rolesIn), ["user"]);
});

test.run();
