// A stand-in for vLLM that checks replies with XGrammar. With a reasoning parser, it starts a grammar only after </think>.
import { test } from "uvu";
import * as assert from "uvu/assert";
import { compile } from "../../chat/index.ts";
import { loadPromptModel } from "../../inference/model/load.ts";
import { compiled } from "../grammar/xgrammar.ts";
import { FORMAT, messages } from "./constrained.ts";
import { json, standIn, stream } from "./endpoint-servers.ts";
import { fixture } from "./support.ts";

const ANSWER = '{"city": "Oslo", "days": 3}';
const templateWith = (opened) =>
  compile(
    "{% for m in messages %}<|turn|>{{ m.role }}\n{% if m.reasoning_content %}<think>{{ m.reasoning_content }}</think>" +
      `{% endif %}{{ m.content }}<|end|>{% endfor %}{% if add_generation_prompt %}<|turn|>assistant\n${opened}{% endif %}`,
  );

/** Its model writes `thought` if it is free to, and then chatters unless a grammar makes it write something else. */
async function replyOf({ hasParser, thought, opened = "" }, options = {}) {
  const server = await standIn({ "/v1/models": json({ data: [{ id: "m", owned_by: "vllm", max_model_len: 500 }] }) });
  const model = await loadPromptModel(fixture("llama"), { endpoint: server.url, template: templateWith(opened) });
  const { tokenizer } = model;
  let written: number[];
  async function write({ prompt, structured_outputs }) {
    const start = tokenizer.decode(prompt).includes("</think>") ? "" : thought;
    const free = hasParser ? start : "";
    const isStarted = !hasParser || `${tokenizer.decode(prompt)}${start}`.includes("</think>");
    if (!structured_outputs || !isStarted) return `${start}Chatter`;
    const grammar = await compiled(JSON.parse(structured_outputs.structural_tag));
    return free + ["Chatter</think>", "~", (hasParser ? "" : start) + ANSWER].find(grammar.accepts);
  }
  server.routes["/v1/completions"] = async (response, body) => {
    const token_ids = [...tokenizer.encoder.encode(await write(body)), body.stop_token_ids[0]];
    written = token_ids;
    stream([{ choices: [{ token_ids, finish_reason: "stop" }] }])(response);
  };
  const reply = await model.generate({ messages }, { responseFormat: FORMAT, ...options }).finally(server.kill);
  const requests = server.requests.filter(({ path }) => path === "/v1/completions");
  const seen = requests.at(-1).body.prompt.concat(written);
  return { ...reply, asked: requests.length, seen };
}

test("a format holds with and without a reasoning parser, whether or not the model reasons", async () => {
  for (const hasParser of [true, false]) {
    for (const [opened, thought, reasoning] of [
      ["", "<think>Hm.</think>", "Hm."],
      ["<think>", "Hm.</think>", "Hm."],
      ["", "", undefined],
    ]) {
      const { message, asked } = await replyOf({ hasParser, opened, thought });
      assert.equal([message.reasoning_content, message.content, asked], [reasoning, ANSWER, hasParser ? 3 : 2]);
    }
  }
});

test("a model that stops inside its reasoning still answers, and the limit counts both parts", async () => {
  assert.is((await replyOf({ hasParser: true, thought: "<think>Hm. " })).message.content, ANSWER);
  const whole = await replyOf({ hasParser: true, thought: "<think>Hm.</think>" });
  const maxNewTokens = whole.usage.completionTokens - 3;
  const cut = await replyOf({ hasParser: true, thought: "<think>Hm.</think>" }, { maxNewTokens });
  assert.equal([cut.finishReason, cut.usage.completionTokens], ["length", maxNewTokens]);
});

test("the ids of a reply in two requests are the sequence that the model has seen and written", async () => {
  for (const thought of ["<think>Hm.</think>", "<think>Hm. ", ""]) {
    const reply = await replyOf({ hasParser: true, thought }, { returnTokenIds: true });
    assert.equal([...reply.promptIds, ...reply.completionIds], reply.seen);
    assert.equal([reply.message.content, reply.usage.completionTokens], [ANSWER, reply.completionIds.length]);
  }
});

test.run();
