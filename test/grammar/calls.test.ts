import { test } from "uvu";
import * as assert from "uvu/assert";
import { compile, replyGrammar } from "../../chat/index.ts";
import { readChat } from "../../chat/model/read.ts";
import { planReply } from "../../chat/plan/reply.ts";
import { standInFor } from "../../chat/reply/format/stand-ins.ts";
import { askedOf } from "../../chat/reply/grammar/asked.ts";
import { constraintOf } from "../../chat/reply/grammar/reply-grammar.ts";
import { questionOf } from "../../chat/reply/reply.ts";
import { request, STYLES } from "../reply/templates.ts";
import { errorOf } from "../support/backends.ts";
import { roundTrip } from "./round-trip.ts";
import { compiled, recognizes } from "./xgrammar.ts";

const call = (name, values = '{"count": 1}') => `\n<call>\n{"name": "${name}", "arguments": ${values}}\n</call>`;
const THOUGHT = "<think>\nHmm\n</think>\n\n";
const JSON_OBJECT = { type: "json_object" };

async function check(tag, taken, refused) {
  const grammar = await compiled(tag);
  for (const text of taken) assert.ok(grammar.accepts(text), text);
  for (const text of refused) assert.not(grammar.accepts(text), text);
}

test("under auto, text is free until a call opens", async () => {
  await check(
    replyGrammar(STYLES.body, request),
    ["", "Any {text}", `Let me see.${call("look")}`, `${THOUGHT}${call("look")}${call("files.read-all", "{}")}`],
    [call("other"), call("look", '{"count": "1"}'), call("look", '{"count": 1, "count": 2}'), "<call> is a tag"],
  );
});

test("a call with no word around it is told from text at the start of the reply", async () => {
  await check(
    replyGrammar(STYLES.bare, request),
    ['{"answer": 1}', 'As in {"name": "Ada"}', '{"name": "look", "parameters": {}}'],
    ['{"name": "other", "parameters": {}}', '\n{"name": "look", "parameters": {"flag": 1}}'],
  );
});

test("a required call has reasoning before it, but no text", async () => {
  const required = { toolChoice: "required" };
  await check(
    replyGrammar(STYLES.body, request, required),
    [call("look"), THOUGHT + call("look")],
    ["", `Well${call("look")}`],
  );
  await check(
    replyGrammar(STYLES.body, { ...request, enable_thinking: false }, required),
    [call("look")],
    [THOUGHT + call("look")],
  );
  await check(
    replyGrammar(STYLES.opened, request, required),
    [`Hmm\n</think>\n\n${call("look")}`],
    ["Hmm\n</think>\n\nNo"],
  );
});

test("a named function, or parallelToolCalls: false, allows one call", async () => {
  const toolChoice = { type: "function", function: { name: "look" } };
  await check(
    replyGrammar(STYLES.body, request, { toolChoice }),
    [call("look")],
    [call("files.read-all"), call("look").repeat(2)],
  );
  await check(
    replyGrammar(STYLES.body, { ...request, parallel_tool_calls: false }),
    [call("look")],
    [call("look").repeat(2)],
  );
});

test("under none, no call opens", async () => {
  await check(replyGrammar(STYLES.body, request, { toolChoice: "none" }), ["<cal> and <<b>"], [`So${call("look")}`]);
});

test("a JSON reply follows free reasoning, and tools may be called in its place", async () => {
  const options = { responseFormat: JSON_OBJECT };
  await check(
    replyGrammar(STYLES.body, request, options),
    ['{"a": 1}', `${THOUGHT}{}`, call("look")],
    ["Sure: {}", "[]"],
  );
  await check(
    replyGrammar(STYLES.opened, request, { ...options, toolChoice: "none" }),
    ["{} then\n</think>\n\n{}"],
    ["{}", call("look")],
  );
});

test("without tools or a format, any text will do", async () => {
  await check(replyGrammar(STYLES.body, { messages: request.messages }), [call("other")], []);
});

test("a marker that is a token is forced, and its spelling is mere text", async () => {
  const tokens = { markers: ["<call>", "</call>"], ends: ["<|end|>"] };
  const inTokens = (text) => text.replace(/<\/?call>/g, standInFor);
  const tagFor = (options) =>
    constraintOf(questionOf(STYLES.body, request), askedOf(planReply(STYLES.body, readChat(request), options)), tokens);
  await check(tagFor({ toolChoice: "required" }), [inTokens(call("look"))], [call("look")]);
  await check(tagFor({}), [call("other")], [inTokens(call("other"))]);
});

test("a choice that can't be met says why", () => {
  const reasonFor = (options, asked = request, template = STYLES.body) =>
    errorOf(() => replyGrammar(template, asked, options)).message;
  assert.match(reasonFor({ toolChoice: "some" }), "toolChoice must be");
  assert.match(
    reasonFor({ toolChoice: { type: "function", function: { name: "other" } } }),
    "the tools are look, files.read-all",
  );
  assert.match(reasonFor({ toolChoice: "required" }, { messages: request.messages }), "has no tools");
  assert.match(reasonFor({ responseFormat: { type: "yaml" } }), "responseFormat must be");
  assert.match(reasonFor({ responseFormat: JSON_OBJECT }, { ...request, continue_final_message: true }), "continued");
});

test("a template with no syntax for calls gets that of emulated tools", async () => {
  const plain = compile("{% for m in messages %}<|{{ m.role }}|>{{ m.content }}<|end|>{% endfor %}<|assistant|>");
  const walked = await (await compiled(replyGrammar(plain, request, { toolChoice: "required" }))).walk(1);
  assert.match(walked, /<tool_call>.*"name": "(look|files\.read-all)"/s);
});

test("in each of our styles, what is printed is allowed, and what is allowed is a valid call", async () => {
  for (const [name, template] of Object.entries(STYLES))
    assert.equal(await roundTrip(template, { calls: 12, walks: 10 }), {}, name);
});

test("in each style, many arguments come in any order, each once, with all that are required", async () => {
  const question = [{ role: "user", content: "Go" }];
  for (const [name, template] of Object.entries(STYLES)) {
    for (const [count, requiredCount] of [
      [7, 2],
      [20, 3],
      [20, 20],
    ]) {
      const keys = Array.from({ length: count }, (_, place) => `key${place + 10}`);
      const properties = Object.fromEntries(keys.map((key) => [key, { type: "integer" }]));
      const parameters = { type: "object", properties, required: keys.slice(0, requiredCount) };
      const asked = { messages: question, tools: [{ type: "function", function: { name: "look", parameters } }] };
      const rules = askedOf(planReply(template, readChat(asked), { toolChoice: "required" }));
      const [masks, exact, server] = ["masks", "check", "server"].map((reader) =>
        constraintOf(questionOf(template, asked), rules, { markers: [], ends: [], reader }),
      );
      for (const tag of [masks, exact]) assert.ok(JSON.stringify(tag).length < 20_000, name);
      // A call with every key is found by walking the grammar, and its keys are then swapped for others.
      const sample = constraintOf(
        questionOf(template, asked),
        askedOf({
          calling: "required",
          isParallel: false,
          tools: [{ name: "look", parameters: { ...parameters, required: keys }, isStrict: false }],
        }),
        { markers: [], ends: [] },
      );
      const walker = await compiled(sample);
      const text = await walker.walk(1, ["</think>"], 20_000);
      const written = [...new Set(text.match(/key\d\d/g))];
      const withKeys = (order) => text.replace(/key\d\d/g, (key) => order[written.indexOf(key)]);
      const shuffled = keys.map((_, place) => keys[(3 * place + 2) % count]);
      const twice = shuffled.map((key) => (key === keys.at(-1) ? keys[0] : key));
      const lacking = shuffled.map((key) => (key === keys[0] ? keys.at(-1) : key));
      const taken = [shuffled, twice, lacking].map((order) => recognizes(exact, withKeys(order)));
      assert.equal(taken, [true, false, false], name);
      await check(masks, [withKeys(shuffled)], []);
      if (requiredCount < 20) await check(server, [withKeys(shuffled)], [twice, lacking].map(withKeys));
    }
  }
});

test.run();
