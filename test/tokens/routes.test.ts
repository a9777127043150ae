// On every route to ids, no text in a user's message, a result, a document or a schema changes the guarded tokens.
import { join } from "node:path";
import fc from "fast-check";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { adapt } from "../../chat/index.ts";
import { readTemplate } from "../../conformance/corpus.ts";
import { loadTokenizer } from "../../inference/index.ts";
import { createChatModel } from "../../inference/model/model.ts";
import { readSettings } from "../../inference/model/settings.ts";
import { startServer } from "../../server/server.ts";
import { openFiles } from "../../sources/open.ts";
import "../dataset/in-process.ts";
import { addDataset } from "../../cli/dataset.ts";
import { addRender } from "../../cli/render.ts";
import { linesOf, rowsIn } from "../dataset/support.ts";
import { post } from "../server/support.ts";
import { chatcWith } from "../support/in-process.ts";
import { corpus, corpusTest } from "../support/needs.ts";
import { fixture } from "./support.ts";
import { guardedIn, PLAIN, TAGGED, TAGS, TURN_MARKERS, taggedModel } from "./tagged.ts";

const REAL = ["smollm2", "mistral-7b-instruct-v0.3", "phi-3-mini"].map((name) => join(corpus, "tokenizers", name));
const chatc = chatcWith(addDataset, addRender);
const EMULATE = { emulateTools: true };
const FRAGMENTS = [
  ...TAGS,
  ...TURN_MARKERS,
  ...'< > <| |> </ think im_end /quiet /no_think \\u003c " 🙂 a'.split(" "),
  " ",
  "\n",
];

const hostileText = fc
  .tuple(fc.array(fc.constantFrom(...FRAGMENTS), { minLength: 1, maxLength: 5 }), fc.boolean())
  .map(([parts, isWrapped]) => (isWrapped ? `<tool_response>${parts.join("")}</tool_response>` : parts.join("")))
  .filter((text) => text.trim() !== "");

function requestOf([question, result, followUp, schema, text], hasDocuments) {
  const call = { id: "abcdefghi", type: "function", function: { name: "look", arguments: { at: "sea" } } };
  const parameters = { type: "object", properties: { at: { type: "string", description: schema } } };
  return {
    messages: [
      { role: "system", content: "Be brief." },
      // Mistral's template prints the tools before each question that equals the last, so these two always differ.
      { role: "user", content: `${question}?` },
      { role: "assistant", content: "", tool_calls: [call] },
      { role: "tool", tool_call_id: call.id, content: result },
      { role: "assistant", content: "It is wide.", reasoning_content: "I looked." },
      { role: "user", content: followUp },
    ],
    tools: [{ type: "function", function: { name: "look", description: schema, parameters } }],
    ...(hasDocuments && { documents: [{ title: "Sea", text }] }),
  };
}

/** The first is harmless, and the others must come out as it does. */
const requestsFor = (count, hasDocuments) =>
  [
    Array(5).fill("a"),
    ...fc.sample(fc.array(hostileText, { minLength: 5, maxLength: 5 }), { seed: 21, numRuns: count }),
  ].map((texts) => requestOf(texts, hasDocuments));

const answered = (request) => ({ ...request, messages: [...request.messages, { role: "assistant", content: "Yes." }] });

/** The routes that go through a model, whose engine only notes its prompts. */
async function servedRoutes(folder, requests, tokenizer) {
  const prompts = [];
  async function* generate(job) {
    prompts.push([...job.prompt]);
    yield { token: tokenizer.endTokens[0] };
  }
  const engine = { generate, dispose: async () => {} };
  const settings = await readSettings(await openFiles(folder));
  const model = createChatModel({ engine, device: "cpu", contextLength: 1e4 }, tokenizer, settings, EMULATE);
  const served = { name: "any", template: tokenizer.template, tokenizer, model, contextLength: 1e4, ...EMULATE };
  const limits = { host: "127.0.0.1", port: 0, maxBodySize: 1e5, maxQueue: 64, clientTimeout: 60 };
  const { url, close, closed } = await startServer(limits, async () => [served], { onError: console.error });
  const routes = { generate: [], chat: [], tokenize: [] };
  try {
    for (const { documents, ...request } of requests) {
      const body = { ...request, tool_choice: "none", chat_template_kwargs: { documents } };
      await model.generate({ ...request, documents }, { toolChoice: "none" });
      routes.generate.push(prompts.pop());
      assert.is((await post(`${url}/v1/chat/completions`, { ...body, model: "any" })).status, 200);
      routes.chat.push(prompts.pop());
      routes.tokenize.push((await post(`${url}/tokenize`, body)).tokens);
    }
  } finally {
    close();
    await closed;
  }
  return routes;
}

async function commandRoutes(folder, requests) {
  const run = async (args, input) => {
    const { status, stdout, stderr } = await chatc([args[0], folder, ...args.slice(1)], { input });
    assert.is(status, 0, stderr);
    return rowsIn(stdout);
  };
  const dataset = async (flag) =>
    (await run(["dataset", flag, "--emulate-tools"], linesOf(requests.map(answered)))).map((row) => row.input_ids);
  const render = async ({ messages }) =>
    (await run(["render", "--tokenize"], JSON.stringify([messages[1], messages[4], messages[5]])))[0];
  return {
    dataset: await dataset("--tokenize"),
    maskedDataset: await dataset("--mask"),
    render: await Promise.all(requests.slice(0, 2).map(render)),
  };
}

function libraryRoutes(tokenizer, requests) {
  const adapted = requests.map((request) => adapt(tokenizer.template, request, EMULATE));
  const batch = tokenizer.encodeBatch(adapted);
  return {
    encode: adapted.map((request) => tokenizer.encode(request).ids),
    adapt: requests.map((request) => tokenizer.encode(request, { adapt: EMULATE }).ids),
    mask: requests.map((request) => tokenizer.encode(answered(request), { adapt: EMULATE, mask: true }).ids),
    encodeBatch: batch.ids.map((row, index) => row.filter((_, at) => batch.attentionMask[index][at])),
  };
}

async function check(folder, { hasDocuments = false, count = 12, others = [] } = {}) {
  const tokenizer = await loadTokenizer(folder);
  const requests = requestsFor(count, hasDocuments);
  const routes = libraryRoutes(tokenizer, requests);
  for (const other of others) Object.assign(routes, await other(folder, requests, tokenizer));
  for (const [route, rows] of Object.entries(routes)) {
    const [expected, ...rest] = rows.map((ids) => guardedIn(tokenizer, ids));
    assert.ok(expected && rest.length, `${route} has no guarded token`);
    for (const [index, tokens] of rest.entries()) assert.is(tokens, expected, `${route}, request ${index + 1}`);
  }
  for (const [index, request] of requests.entries())
    assert.is(tokenizer.fit(request, { maxTokens: 1e4, adapt: EMULATE }).tokens, routes.adapt[index].length);
  const parsed = requests.map((request) => tokenizer.encode(request, { adapt: EMULATE, controlTokens: "parse" }).ids);
  assert.ok(new Set(parsed.map((ids) => guardedIn(tokenizer, ids))).size > count / 3, "the texts must be a threat");
}

const others = [servedRoutes, commandRoutes];

test("with a template that has tools and reads tags", () =>
  check(taggedModel(fixture("byte-level"), TAGGED), { hasDocuments: true, others }));

test("with a template for which adapt joins and emulates", () =>
  check(taggedModel(fixture("byte-level"), PLAIN), { others }));

corpusTest("with real tokenizers", async () => {
  for (const folder of REAL) await check(folder, { others: [servedRoutes] });
});

corpusTest("with real templates that branch on the content", async () => {
  await check(taggedModel(REAL[0], readTemplate(corpus, "qwen3-0.6b")), { others: [servedRoutes] });
  for (const name of ["qwen3.6", "qwen3-coder", "smollm3-3b", "nemotron3nano"])
    await check(taggedModel(fixture("byte-level"), readTemplate(corpus, name)));
});

test.run();
