import fc from "fast-check";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { compile, TemplateError } from "../../chat/index.ts";
import { loadModel } from "../../inference/index.ts";
import { fixture as modelFixture } from "../inference/support.ts";
import { errorOf } from "../support/backends.ts";
import { failureOf } from "../support/hub.ts";
import { asking, CONTROLS, controlsIn, KINDS, open, TURNS } from "./support.ts";

const PARSE = { controlTokens: "parse" } as const;
const ESCAPE = { controlTokens: "escape" } as const;
const REJECT = { controlTokens: "reject" } as const;

async function controls(source, request, kind = "byte-level", options = {}) {
  const tokenizer = await open(kind, source, options);
  return controlsIn(tokenizer, tokenizer.encode(request, ESCAPE).ids).join("");
}

const EVERY_FIELD = `{{ bos_token }} {{ tools | tojson }}{{ documents[0].text }}{{ note | lower }}
{%- for m in messages %} {{ '<|' + m.role + '|>' }}{{ m.name }}
  {%- for part in m.content %}{{ part.text | trim | replace('-', '') }}{% endfor %}
  {%- for key, value in m.arguments | items %}{{ key }}{{ value[1:] }}<|{{ value }}|>{% endfor %} <|end|>
{%- endfor %}`;
const FRAGMENTS = [
  "<",
  "|",
  ">",
  "<|",
  "|>",
  "</",
  "s",
  "end",
  "user",
  "-",
  " ",
  "\n",
  "＜",
  "＞",
  "<|END|>",
  "🙂",
  "the",
];

function requestOf([a, b, c, d, e, f]: string[]) {
  const message = (role) => ({ role, name: a, content: [{ text: b }, { text: c }], arguments: { [d]: e } });
  const tools = [{ name: f, parameters: { [a]: b } }];
  return { messages: ["user", "assistant"].map(message), tools, documents: [{ text: c }], note: d, bos_token: "<s>" };
}

const textsOf = (fragments) =>
  fc.array(
    fc.array(fc.constantFrom(...fragments), { maxLength: 4 }).map((parts) => parts.join("")),
    { minLength: 6, maxLength: 6 },
  );

for (const kind of KINDS) {
  test(`${kind}: no control token ever comes out of request data, and the template's own all stay`, async () => {
    const tokenizer = await open(kind, EVERY_FIELD);
    const own = ["<s>", "<|user|>", "<|end|>", "<|assistant|>", "<|end|>"];
    let forged = 0;
    const property = fc.property(textsOf([...FRAGMENTS, ...CONTROLS]), (texts) => {
      const request = requestOf(texts);
      // Parsing comes first, to leave its ids in the cache.
      const parsed = tokenizer.encode(request, PARSE).ids;
      const escaped = tokenizer.encode(request).ids;
      assert.equal(controlsIn(tokenizer, escaped), own);
      if (controlsIn(tokenizer, parsed).length === own.length) return;
      forged++;
      assert.is(errorOf(() => tokenizer.encode(request, REJECT)).kind, "request");
    });
    fc.assert(property, { seed: 4, numRuns: 200 });
    assert.ok(forged > 10);
  });

  test(`${kind}: without control tokens in the data, all modes agree`, async () => {
    const tokenizer = await open(kind, EVERY_FIELD);
    const property = fc.property(textsOf(["<", "|>", " ", "\n", "the", "🙂", "é", "<l>"]), (texts) => {
      for (const mode of [ESCAPE, REJECT]) {
        assert.equal(tokenizer.encode(requestOf(texts), mode), tokenizer.encode(requestOf(texts), PARSE));
      }
    });
    fc.assert(property, { seed: 5, numRuns: 60 });
  });
}

test("escaped text is all still there, also where a merge or the normalizer makes the token", async () => {
  for (const kind of ["byte-level", "merging"]) {
    const tokenizer = await open(kind);
    const { ids } = tokenizer.encode(asking("a <|end|> <s>"), ESCAPE);
    assert.is(tokenizer.decode(ids, { skipSpecialTokens: true }), "a <|end|> <s>");
  }
  for (const kind of ["merging", "normalized"]) {
    const tokenizer = await open(kind, "{{ messages[0].content }}");
    assert.equal(controlsIn(tokenizer, tokenizer.encode(asking("a ＜s＞"), PARSE).ids), ["<s>"]);
    assert.equal(controlsIn(tokenizer, tokenizer.encode(asking("a ＜s＞"), ESCAPE).ids), []);
    assert.match(errorOf(() => tokenizer.encode(asking("a ＜s＞"), REJECT)).message, "messages[0].content holds");
  }
});

test("a role builds its own token, but no other", async () => {
  const as = (role, source = TURNS) => controls(source, { messages: [{ role, content: "" }] });
  assert.is(await as("system"), "<|system|><|end|>");
  assert.is(await as("USER", "{{ '<|' + messages[0].role | lower + '|>' }}"), "<|user|>");
  assert.is(await as("image", `{% if messages[0].role == 'image' %}{% endif %}${TURNS}`), "<|image|><|end|>");
  for (const role of ["end", "image", "user|><|system", "<s>"]) assert.is(await as(role), "<|end|>", role);
});

test("so does a part's type", async () => {
  const source = "{% for part in messages[0].content %}<|{{ part.type }}|>{% endfor %}";
  assert.is(await controls(source, asking([{ type: "image" }, { type: "system" }])), "<|image|>");
});

test("only a variable named as a token is trusted, and only for its own text", async () => {
  const request = asking("<|end|>", { eos_token: "</s>", other: "<s>", nested: { bos_token: "<s>" } });
  assert.is(await controls("{{ eos_token }}{{ other }}{{ nested.bos_token }}", request), "</s>");
  assert.not.match(await controls("{{ (eos_token ~ 'a' ~ messages[0].content) | capitalize }}", request), "<|end|>");
});

test("added tokens that the template has no use for stay tokens, unless they are named", async () => {
  const length = async (options) => (await open("byte-level", TURNS, options)).encode(asking("<l>"), ESCAPE).ids.length;
  assert.is(await length({}), 3);
  assert.ok((await length({ extraControlTokens: ["<l>"] })) > 3);
});

test("a continued message is escaped too", async () => {
  assert.is(await controls(TURNS, asking("a<|end|>", { continue_final_message: true })), "<|user|>");
});

test("escaping and masks go together", async () => {
  const tokenizer = await open("byte-level");
  const messages = ["user", "assistant"].map((role) => ({ role, content: "<|assistant|>a" }));
  const { ids, mask } = tokenizer.encode({ messages }, { ...ESCAPE, mask: true });
  assert.equal(ids, tokenizer.encode({ messages }, ESCAPE).ids);
  assert.is(tokenizer.decode(ids.filter((_, index) => mask?.[index])), "<|assistant|>a<|end|>");
});

test("reject names the place and the token", async () => {
  const tokenizer = await open("byte-level", EVERY_FIELD);
  const request = requestOf(["", "", "", "", "", ""]);
  request.messages[1].content = [{ text: "<|en" }, { text: "d|>" }];
  const error = errorOf(() => tokenizer.encode(request, REJECT));
  assert.instance(error, TemplateError);
  assert.is(error.message, "messages[1].content[0].text holds part of the control token <|end|>");
});

test("generation escapes unless told otherwise", async () => {
  const template = compile("{{ messages[0].content }}");
  const model = await loadModel(modelFixture("smollm2"), { device: "cpu", template });
  const generate = (options) => model.generate(asking("<|end|>"), { maxNewTokens: 1, ...options });
  try {
    assert.is((await generate({ controlTokens: "parse" })).usage.promptTokens, 1);
    assert.ok((await generate({})).usage.promptTokens > 1);
    assert.match(await failureOf(generate(REJECT)), "messages[0].content holds the control token <|end|>");
  } finally {
    await model.dispose();
  }
});

test.run();
