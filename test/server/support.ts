import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import OpenAI from "openai";
import { compile } from "../../chat/index.ts";
import { createChatModel } from "../../inference/model/model.ts";
import { readSettings } from "../../inference/model/settings.ts";
import { openTokenizer } from "../../inference/tokenizer/tokenizer.ts";
import { openFiles } from "../../sources/open.ts";
import "../support/cache.ts";
import { root } from "../support/needs.ts";
import { withOwnServer, withSharedServer } from "./serving.ts";

export const TINY = join(root, "test/fixtures/models/smollm2");
export const JSON_CALLS = join(root, "conformance/cases/templates/json-calls.jinja");
/** A reply that lasts for minutes. */
export const SLOW = "slow".repeat(200);
export const PARAMETERS = { type: "object", properties: { city: { type: "string" } }, required: ["city"] };
export const WEATHER = { type: "function", function: { name: "weather", description: "", parameters: PARAMETERS } };

export const ask = (content) => ({ model: "any", messages: [{ role: "user", content }] });
export const call = (values) => `\n<call>{"name": "weather", "arguments": ${values}}</call>`;
export const clientOf = (url, apiKey = "none") => new OpenAI({ baseURL: `${url}/v1`, apiKey, maxRetries: 0 });

/** By template. A tokenizer keeps what it has found out about its template, which takes a while. */
const tokenizers = new Map();

/** A model that writes what `script` makes of its prompt, a token at a time. `seen` records its jobs. */
export async function scriptedModel(script, template = JSON_CALLS) {
  const files = await openFiles(TINY);
  if (!tokenizers.has(template)) tokenizers.set(template, openTokenizer(files, { template }));
  const tokenizer = await tokenizers.get(template);
  const seen = { prompts: [], jobs: [], running: 0 };
  async function* generate(job, signal) {
    const prompt = tokenizer.decode(job.prompt);
    seen.prompts.push(prompt);
    seen.jobs.push(job);
    const text = script(prompt, job);
    const tokens = [...tokenizer.encoder.encode(text), ...tokenizer.endTokens].slice(0, job.limit);
    seen.running++;
    try {
      for (const token of tokens) yield await setTimeout(text.startsWith("slow") ? 200 : 0, { token }, { signal });
    } finally {
      seen.running--;
    }
  }
  const engine = { generate, dispose: async () => {} };
  const model = createChatModel({ engine, device: "cpu", contextLength: 2000 }, tokenizer, await readSettings(files));
  return { model, tokenizer, seen };
}

/** A template that prints reasoning, and the variable `x`. */
export const THINKING = compile(
  "{{ x }}{% for m in messages %}<|turn|>{{ m.role }}\n{% if m.reasoning_content %}<think>{{ m.reasoning_content }}</think>" +
    "{% endif %}{{ m.content }}<|end|>{% endfor %}{% if add_generation_prompt %}<|turn|>assistant\n{% endif %}" +
    "{% if enable_thinking is false %}<think></think>{% endif %}",
);

export async function all(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}

export const bothWays = async ({ chat: { completions } }, request) => [
  await completions.create(request),
  await completions.stream({ ...request, stream_options: { include_usage: true } }).finalChatCompletion(),
];

export async function post(url, body, init = {}) {
  const text = typeof body === "string" ? body : JSON.stringify(body);
  const response = await fetch(url, { method: "POST", body: text, ...init });
  return { ...(await response.json()), status: response.status };
}

/** `script` may also be a model. With any of `settings`, or `isOwn`, it gets a new server, and so its `log` and `close`. */
export async function withServer(script, body, { template, isOwn, ...settings } = {}) {
  const { model, seen } = typeof script === "function" ? await scriptedModel(script, template) : { model: script };
  const serve = isOwn || Object.keys(settings).length ? withOwnServer : withSharedServer;
  await serve(model, settings, (server) =>
    body({
      ...server,
      seen,
      tokenizer: model.tokenizer,
      client: clientOf(server.url, settings.apiKeys?.[0]),
      chat: `${server.url}/v1/chat/completions`,
    }),
  );
}
