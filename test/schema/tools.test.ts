// Tools through `adapt`: the model sees every name, description and enum value, or the request is refused.
import { test } from "uvu";
import * as assert from "uvu/assert";
import { adapt, compile, parseReply, replyGrammar } from "../../chat/index.ts";
import { readTemplate, SPECIAL_TOKENS } from "../../conformance/corpus.ts";
import { corpus, corpusTest } from "../support/needs.ts";
import { missingFrom, SCHEMAS, toolWith } from "../support/schemas.ts";

const requestWith = (...tools) => ({
  ...SPECIAL_TOKENS,
  messages: [{ role: "user", content: "Hello" }],
  tools,
  add_generation_prompt: true,
});

/** A template that prints each parameter `p` of the name `key` in this way. */
const printing = (parameter, head = "{{ f.description }}") =>
  compile(`{% for t in tools or [] %}{% set f = t.function %}{{ f.name }} ${head}
{% for key, p in f.parameters.properties.items() %}${parameter}\n{% endfor %}{% endfor %}
{% for m in messages %}<|{{ m.role }}|>{{ m.content }}<|end|>{% endfor %}`);

const FLAT = "{{ key }}: {{ p.type }} {{ p.description }}";
const TEXT = { type: "string", description: "Any words." };

function fitted(template, parameters) {
  const changes = [];
  const request = adapt(template, requestWith(toolWith(parameters)), { onChange: (change) => changes.push(change) });
  const prompt = template.apply(request);
  return { ...request.tools[0].function, prompt, changes };
}

test("a tool that is printed whole is left as it is, wrapped or not", () => {
  const tool = toolWith({ properties: { port: TEXT } });
  const dumping = compile("{{ tools | tojson }}{% for m in messages %}{{ m.content }}{% endfor %}");
  for (const [template, given] of [
    [dumping, tool],
    [dumping, tool.function],
    [dumping, { name: "bare" }],
    [printing(FLAT), tool],
  ])
    assert.is(adapt(template, requestWith(given)).tools[0], given);
});

test("each parameter changes only as far as it must, and the change is reported", () => {
  const cabin = { type: "object", properties: { berth: { const: "upper", description: 'A "high" bed.' } } };
  const properties = { port: TEXT, code: { $ref: "#/$defs/code" }, cabin };
  const { parameters, changes } = fitted(printing(FLAT), { properties, $defs: { code: TEXT } });
  assert.equal(parameters.properties, {
    port: TEXT,
    code: TEXT,
    cabin: { type: "object", description: 'Form: {berth?: string one of upper (A "high" bed.)}' },
  });
  assert.equal(changes, [{ kind: "schema", path: ["tools", 0] }]);
});

test("a value that the template's own text holds by chance is not taken for printed", () => {
  const { prompt } = fitted(printing(`${FLAT} (1 of 3)`), { properties: { deck: { type: "integer", enum: [1, 3] } } });
  assert.match(prompt, "one of 1 | 3");
});

test("a parameter that is skipped for its name is told in the tool's description", () => {
  const template = printing(`{% if key != "type" %}{{ key }} of type {{ p.type }} {{ p.description }}{% endif %}`);
  const { description } = fitted(template, { properties: { type: { type: "string" }, port: TEXT } });
  assert.match(description, "{type?: string}");
});

test("a tool that can't be printed whole is refused by its place", () => {
  const tools = [{ name: "bare" }, toolWith({ properties: { port: TEXT } })];
  assert.throws(() => adapt(printing("{{ key }}", ""), requestWith(...tools)), /"plan_trip" \(tools\[1\]\)/);
});

test("a built-in tool is refused by a template that skips it", () => {
  const source = `{% for t in tools or [] %}{% if t.type == "function" %}{{ t | tojson }}{% elif t.type == "python" %}Code runs.
{% endif %}{% endfor %}{% for m in messages %}{{ m.content }}{% endfor %}`;
  const template = compile(source);
  assert.match(template.apply(adapt(template, requestWith({ type: "python" }))), "Code runs.");
  assert.throws(() => adapt(template, requestWith({ type: "web_search" })), /"web_search" \(tools\[0\]\)/);
});

test("references that double at each step give a prompt of bounded size", () => {
  const step = (n) => ({ $ref: `#/$defs/${n + 1}` });
  const levels = Array.from({ length: 40 }, (_, n) => ({ properties: { [`left${n}`]: step(n), right: step(n) } }));
  const schema = { properties: { tree: step(-1) }, $defs: { ...[...levels, TEXT] } };
  const { prompt } = fitted(printing(FLAT), schema);
  assert.equal(missingFrom(prompt, schema), []);
  assert.ok(prompt.length < 50_000);
});

corpusTest("a reply is read by the caller's types, also from an adapted request that was stored", () => {
  const template = compile(readTemplate(corpus, "qwen3-coder"));
  const code = { anyOf: [{ $ref: "#/$defs/code" }, { type: "null" }] };
  const request = adapt(template, requestWith(toolWith({ properties: { code }, $defs: { code: TEXT } })));
  const reply = "<tool_call>\n<function=plan_trip>\n<parameter=code>\n123\n</parameter>\n</function>\n</tool_call>";
  for (const one of [request, structuredClone(request)])
    assert.equal(parseReply(template, reply, one).tool_calls[0].function.arguments, { code: "123" });
});

corpusTest("a reply is constrained by the caller's schema when the request is an adapted one", () => {
  const template = compile(readTemplate(corpus, "gpt-oss"));
  for (const schema of [SCHEMAS["pydantic/nested"], SCHEMAS["zod/rootUnion"], {}]) {
    const request = requestWith(toolWith(schema));
    const [given, adapted] = [request, adapt(template, request)].map((one) => replyGrammar(template, one));
    assert.equal(adapted, given);
  }
});

corpusTest("a tool in Cohere's form is shown by Cohere's templates and by others", () => {
  const parameter_definitions = { home_port: { type: "str", description: "Where it sets out.", required: true } };
  const request = requestWith({ name: "plan_trip", description: "Plans a trip.", parameter_definitions });
  for (const name of ["c4ai-command-r-v01", "command-r-v01-tool-use", "gpt-oss", "qwen3-coder", "qwen3-0.6b"]) {
    const template = compile(readTemplate(corpus, name));
    assert.equal(
      missingFrom(template.apply(adapt(template, request)), { properties: parameter_definitions }),
      [],
      name,
    );
  }
});

test.run();
