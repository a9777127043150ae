// Drafts on tiny models with random weights, whose replies soon fall into repeats.
import { test } from "uvu";
import * as assert from "uvu/assert";
import { loadModel } from "../../dist/inference.js";
import { folderWith } from "../support/hub.ts";
import { FORMAT, NAMED, TOOL } from "./constrained.ts";
import { fixture, largestGap } from "./support.ts";

const SOURCE = `{% for t in tools or [] %}{{ t.function.description }}{{ t.function.name }}{{ t.function.parameters.properties | list }}{% endfor %}
{%- for m in messages %}[{{ m.role }}]{{ m.content }}
{%- for c in m.tool_calls %}<|turn|>{{ c.function.name }}{{ c.function.arguments | tojson }}{% endfor %}<|end|>{% endfor %}
{{- '[assistant]' if add_generation_prompt }}`;
const template = `${folderWith({ "t.jinja": SOURCE })}/t.jinja`;

/** So few tokens that their order repeats. */
const FEW = { logitBias: { 70: 60, 71: 59 } };
const KINDS = [
  { logitBias: { 70: 100 } },
  { ...FEW, temperature: 0.7, topLogprobs: 2 },
  { ...FEW, temperature: 1, repetitionPenalty: 1.02, frequencyPenalty: 0.05, presencePenalty: 0.2 },
  { responseFormat: FORMAT, topK: 0 },
  { toolChoice: NAMED, topK: 0 },
  { toolChoice: NAMED, minNewTokens: 200 },
  { temperature: 0 },
];

function ask(model, client, more = {}) {
  const options = { maxNewTokens: 48, seed: client, logprobs: true, ...KINDS[client % KINDS.length], ...more };
  const messages = [{ role: "user", content: `${"Tell me of the weather. ".repeat(client % 5)}Client ${client}` }];
  return model.stream({ messages, ...(options.toolChoice && { tools: [TOOL] }) }, options);
}

async function replyOf(events, onEvent = () => {}) {
  for await (const event of events) {
    if (event.type === "done") return event;
    onEvent();
  }
}

function assertSame(reply, plain, label) {
  const [ids, plainIds] = [reply, plain].map(({ logprobs }) => logprobs.content.map(({ id }) => id));
  assert.equal(
    [ids, reply.finishReason, reply.message.content],
    [plainIds, plain.finishReason, plain.message.content],
    label,
  );
  const [scores, plainScores] = [reply, plain].map(({ logprobs }) => logprobs.content.map(({ logprob }) => logprob));
  assert.ok(largestGap(scores, plainScores) < 1e-3, label);
  assert.equal([plain.usage.draftedTokens, plain.usage.acceptedTokens], [0, 0]);
}

async function withModel(family, options, work) {
  const model = await loadModel(fixture(family), { template, threads: 1, device: "cpu", ...options });
  await work(model).finally(() => model.dispose());
}

test("50 clients with aborts, drafts and constraints get the replies that each gets alone with no drafts", () =>
  withModel("llama", {}, async (model) => {
    const clients = [...Array(50).keys()];
    const plain = [];
    for (const client of clients) plain.push(await replyOf(ask(model, client, { speculate: false })));
    async function visit(client) {
      const controller = new AbortController();
      const events = ask(model, client, { signal: controller.signal, cacheSalt: `${client % 3}` });
      const reply = await replyOf(events, () => client % 6 === 5 && controller.abort()).catch((error) => {
        assert.is(error, controller.signal.reason);
      });
      if (reply) assertSame(reply, plain[client], `client ${client}`);
      return reply?.usage;
    }
    // Most come at once. The last wait for others to end, since a crowded step has no room for drafts.
    const visits = [];
    for (const client of clients)
      visits.push(client < 36 ? visit(client) : visits[client - 2].then(() => visit(client)));
    const usages = await Promise.all(visits);
    assert.ok(usages.includes(undefined));
    assert.ok(usages.some((usage) => usage?.acceptedTokens > 0));
    assert.ok(usages.some((usage) => usage?.draftedTokens > usage?.acceptedTokens));
  }));

for (const family of ["llama", "gemma3"]) {
  test(`${family} drafts by default, with penalties, seeds, grammars and stop strings, and changes no token`, () =>
    withModel(family, {}, async (model) => {
      for (const client of [0, 1, 2, 3, 4, 5]) {
        const reply = await replyOf(ask(model, client));
        assertSame(reply, await replyOf(ask(model, client, { speculate: false })), `client ${client}`);
        const { draftedTokens, acceptedTokens } = reply.usage;
        assert.ok(acceptedTokens > 0 && draftedTokens >= acceptedTokens, `client ${client}`);
      }
      const stop = (await replyOf(ask(model, 0))).message.content.slice(0, 40);
      const stopped = await replyOf(ask(model, 0, { stop }));
      assertSame(stopped, await replyOf(ask(model, 0, { stop, speculate: false })));
      assert.ok(stopped.finishReason === "stop" && stopped.usage.acceptedTokens > 0);
    }));
}

test("a model with recurrent states doesn't draft", () =>
  withModel("lfm2", {}, async (model) => assert.is((await replyOf(ask(model, 0))).usage.draftedTokens, 0)));

test.run();
