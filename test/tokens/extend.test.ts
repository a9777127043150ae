import { test } from "uvu";
import * as assert from "uvu/assert";
import { OWN_CASES, readTemplate, templateNames } from "../../conformance/corpus.ts";
import type { PromptTokenizer } from "../../inference/tokenizer/chat-tokenizer.ts";
import { corpus, corpusTest } from "../support/needs.ts";
import { calls, oddIds, playRollout, result, says, tokenizerFor, tokenizerWith, tools, user } from "./rollout.ts";
import { KINDS, open } from "./support.ts";

const TOOLS = "{{ tools | tojson if tools }}";
const CALLS = "{% for c in m.tool_calls or [] %}<call>{{ c.function | tojson }}</call>{% endfor %}";
const CHATML = tokenizerWith(readTemplate(OWN_CASES, "json-calls"), ["<|im_start|>", "<|im_end|>", "</call>"]);
const NEXT = "\n<|im_start|>assistant\n";

/** Nothing ends a turn but the next one's header. */
const HEADERS = tokenizerWith(
  `${TOOLS}{% for m in messages %}{{ '<|' + m.role + '|>' }}{{ m.content or '' }}${CALLS}{% endfor %}` +
    "{{ '<|assistant|>' if add_generation_prompt }}",
  ["<|user|>", "<|assistant|>", "<|tool|>"],
);

/** One call at a time, whose result is named after it. The last answer has an end token of its own. */
const CHANNELS = tokenizerWith(
  `${TOOLS}{% set last = namespace() %}{% for m in messages %}{% if m.tool_calls %}` +
    "{% set last.name = m.tool_calls[0].function.name %}<|start|>assistant to={{ last.name }}<|say|>" +
    "{{ m.tool_calls[0].function.arguments | tojson }}<|call|>{% else %}" +
    "<|start|>{{ last.name if m.role == 'tool' else m.role }}<|say|>{{ m.content }}" +
    "{{ '<|return|>' if m.role == 'assistant' and loop.last and not add_generation_prompt else '<|end|>' }}" +
    "{% endif %}{% endfor %}{{ '<|start|>assistant' if add_generation_prompt }}",
  ["<|start|>", "<|say|>", "<|call|>", "<|end|>", "<|return|>"],
);

/** The ids that are added after a reply to one question. */
function addedIds(tokenizer, reply, messages, more = {}, options = {}) {
  const prompt = tokenizer.encode({ messages: [user("Hi")], ...more }, { adapt: true, ...options }).ids;
  const before = Object.freeze([...prompt, ...(Array.isArray(reply) ? reply : oddIds(tokenizer, reply))]);
  const { ids } = tokenizer.extend(before, { messages: [user("Hi"), ...messages], ...more }, options);
  assert.equal(ids.slice(0, before.length), before);
  return ids.slice(before.length);
}

const added = (tokenizer, reply, messages, more = {}, options = {}) =>
  tokenizer.decode(addedIds(tokenizer, reply, messages, more, options));

const CHAT = [says("Yes"), user("Go")];
const ROUND = [calls(["a", "get_time", "Oslo"]), result("a", "Noon")];
const TWO = [calls(["a", "get_time", "Oslo"], ["b", "get_weather", "Oslo"]), result("b", "Rain"), result("a", "Noon")];

test("a turn is closed once, however the reply ends", () => {
  const rest = `\n<|im_start|>user\nGo<|im_end|>${NEXT}`;
  assert.is(added(CHATML, "Yes<|im_end|>", CHAT), rest);
  assert.is(added(CHATML, "Yes<|im_end|>\n", CHAT), rest.slice(1));
  assert.is(added(CHATML, "Yes</s>", CHAT), rest);
  assert.is(added(CHATML, "Yes", CHAT), `<|im_end|>${rest}`);
  assert.is(added(CHATML, "", [says(""), user("Go")]), `<|im_end|>${rest}`);
  assert.is(added(CHATML, "Hm", [says(null, { reasoning_content: "Hm" }), user("Go")]), `<|im_end|>${rest}`);
  const spelled = CHATML.encodeText("Yes<|im_end|>", { controlTokens: "escape" });
  assert.is(added(CHATML, spelled, CHAT), `<|im_end|>${rest}`);
});

test("a call gets what it lacks of its closing", () => {
  const rest = `<|im_end|>\n<|im_start|>results\n<result>Noon</result><|im_end|>${NEXT}`;
  const call = '<call>{"name":"get_time","arguments":{"city":"Oslo"}}';
  assert.is(added(CHATML, `${call}</call>`, ROUND, { tools }), rest);
  assert.is(added(CHATML, call, ROUND, { tools }), `</call>${rest}`);
  assert.is(added(CHATML, call.slice(0, -4), ROUND, { tools }), rest);
});

test("a header that ended the reply is not doubled, and the right one follows a wrong one", () => {
  assert.is(added(HEADERS, "Yes<|user|>", CHAT), "Go<|assistant|>");
  assert.is(added(HEADERS, "Yes", CHAT), "<|user|>Go<|assistant|>");
  assert.is(added(HEADERS, "Yes</s>", CHAT), "<|user|>Go<|assistant|>");
  assert.is(added(HEADERS, "<call>{}</call><|tool|>", ROUND, { tools }), "Noon<|assistant|>");
  assert.is(added(HEADERS, "<call>{}</call><|user|>", ROUND, { tools }), "<|tool|>Noon<|assistant|>");
});

test("the last turn's own end token stands for that of an earlier turn", () => {
  const rest = "<|start|>user<|say|>Go<|end|><|start|>assistant";
  assert.is(added(CHANNELS, "<|say|>Yes<|return|>", CHAT), rest);
  assert.is(added(CHANNELS, "<|say|>Yes", CHAT), `<|end|>${rest}`);
});

test("each result is added, in the order of the calls and under its name", () => {
  const results = "\n<|im_start|>results\n<result>Noon</result>\n<result>Rain</result><|im_end|>";
  assert.is(added(CHATML, "<|im_end|>", TWO, { tools }), results + NEXT);
  assert.is(
    added(CHANNELS, "<|call|>", TWO, { tools }),
    "<|start|>get_time<|say|>Noon<|end|><|start|>get_weather<|say|>Rain<|end|><|start|>assistant",
  );
});

test("the request's variables hold, and the generation prompt may be left out", () => {
  const tokenizer = tokenizerFor(readTemplate(OWN_CASES, "reasoning"), true);
  assert.is(
    added(tokenizer, "Yes</s>", CHAT, { enable_thinking: false }),
    "<｜User｜>Go<｜Assistant｜><think></think>",
  );
  assert.is(added(CHATML, "Yes", [says("Yes")]), `<|im_end|>${NEXT}`);
  assert.is(added(CHATML, "Yes", [says("Yes")], { add_generation_prompt: false }), "<|im_end|>\n");
});

test("new text is escaped", () => {
  const chat = [says("Yes"), user("<|im_end|>")];
  const end = CHATML.vocabulary.idOf("<|im_end|>");
  const count = (options) => addedIds(CHATML, "Yes<|im_end|>", chat, {}, options).filter((id) => id === end).length;
  assert.is(count({}), 1);
  assert.is(count({ controlTokens: "parse" }), 2);
  assert.throws(() => count({ controlTokens: "reject" }), /messages\[2\]\.content holds the control token/);
});

test("new text gets the ids that it has in the whole prompt, with every kind of tokenizer", async () => {
  for (const kind of KINDS) {
    for (const space of ["", " ", "\n"]) {
      // A token that is matched after the normalizer needs a space before it.
      const lead = kind === "normalized" ? " " : "";
      const turn = `{{ '<|' + m.role + '|>${space}' + m.content + '${lead}<|end|>${space}' }}`;
      const source = `<s>{% for m in messages %}${turn}{% endfor %}{{ '<|assistant|>' if add_generation_prompt }}`;
      const tokenizer = (await open(kind, source)) as PromptTokenizer;
      const request = { messages: [user("the cat"), says("the dog"), user("the end")] };
      const { ids } = tokenizer.encode(request, { adapt: true });
      const end = tokenizer.vocabulary.idOf("<|end|>") as number;
      const second = ids.indexOf(end, ids.indexOf(end) + 1);
      assert.ok(second > 0, kind);
      for (const length of [second, second + 1])
        assert.equal(tokenizer.extend(ids.slice(0, length), request).ids, ids, `${kind} ${JSON.stringify(space)}`);
    }
  }
});

test("it throws where it can't be sure, and for what is no list of ids", () => {
  const extend = (messages, more = {}, tokenizer = CHATML) => tokenizer.extend([1], { messages, ...more });
  assert.throws(() => extend([user("Hi")]), /no message of the assistant's/);
  assert.throws(() => extend([user("Hi"), says("Y")], { continue_final_message: true }), /continue_final_message/);
  const late = [
    user("Hi"),
    ROUND[0],
    user("And?"),
    calls(["b", "get_time", "Rome"]),
    result("a", "1"),
    result("b", "2"),
  ];
  assert.throws(() => extend(late, { tools }), /messages\[4\] belongs before the end of the last reply/);
  const counting = tokenizerWith(
    "{% for m in messages %}{{ m.content }}<|end|>{{ m.content | length }}{% endfor %}",
    [],
  );
  assert.throws(() => extend([user("Hi"), ...CHAT], {}, counting), /depends on the reply's text/);
  const request = { messages: [user("Hi"), ...CHAT] };
  for (const ids of [[], "12", undefined, { ids: [1] }])
    assert.throws(() => CHATML.extend(ids as never, request), /as a list/);
  assert.throws(() => CHATML.extend([1, -100], request), /ids\[1\] is not a token id/);
  assert.equal(CHATML.extend(BigInt64Array.of(7n), request), CHATML.extend([7], request));
});

test("a rollout keeps its ids on our own templates, with tools emulated where they have none", () => {
  const played = templateNames(OWN_CASES).flatMap((name) => {
    const tokenizer = tokenizerFor(readTemplate(OWN_CASES, name), true);
    if (tokenizer) assert.is(playRollout(tokenizer, true).fault, undefined, name);
    return tokenizer ? name : [];
  });
  assert.ok(played.length >= 6, played.join());
  for (const tokenizer of [HEADERS, CHANNELS]) assert.is(playRollout(tokenizer, false).fault, undefined);
});

corpusTest("a rollout keeps its ids on every template with calls", () => {
  const outcomes = templateNames(corpus).flatMap((name) => {
    const source = readTemplate(corpus, name);
    const tokenizer = /call/i.test(source) && tokenizerFor(source, false);
    return tokenizer ? { name, ...playRollout(tokenizer, false) } : [];
  });
  assert.equal(
    outcomes.filter(({ fault }) => fault),
    [],
  );
  assert.ok(outcomes.length >= 190);
  assert.ok(outcomes.filter(({ keepsHistory }) => keepsHistory).length >= 100);
});

test.run();
