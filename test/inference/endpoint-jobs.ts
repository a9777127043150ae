import * as assert from "uvu/assert";
import { connectEndpoint } from "../../inference/endpoint/endpoint.ts";
import { Vocabulary } from "../../inference/tokenizer/vocabulary.ts";
import { KEY } from "./endpoint-servers.ts";
import { recorded } from "./support.ts";

export const definition = recorded("llama", "tokenizer.json");
export const vocabulary = new Vocabulary(definition);
export const { chat, ids, steps } = recorded("llama", "expected.json");
export const END = 2;
export const LETTER = vocabulary.idOf("a");

const NEUTRAL = {
  temperature: 0,
  topK: 0,
  topP: 1,
  minP: 0,
  repetitionPenalty: 1,
  frequencyPenalty: 0,
  presencePenalty: 0,
  logitBias: {},
};

export function job({ sampling, ...changes } = {}) {
  const usual = { prompt: chat.prompt, seed: undefined, endTokens: [END], limit: 24, topLogprobs: undefined };
  return { ...usual, ...changes, sampling: { ...NEUTRAL, ...sampling } };
}

export async function eventsOf(engine, changes) {
  const events = [];
  for await (const event of engine.generate(job(changes))) events.push(event);
  return events;
}

export const generatedBy = async (engine, changes) =>
  (await eventsOf(engine, changes)).filter((event) => "token" in event);
export const tokensOf = async (engine, changes) => (await generatedBy(engine, changes)).map(({ token }) => token);
export const connect = (url, options) =>
  connectEndpoint(url, { apiKey: KEY, source: "acme/tiny", vocabulary, ...options });

export async function rejects(promise, code, pattern) {
  const error = await promise.then(() => assert.unreachable("no error"), Object);
  assert.match(error.message, pattern, error.message);
  assert.is(error.code, code);
  assert.not.match(error.message, KEY);
}

const servers = [];
export async function kept(starting) {
  servers.push(await starting);
  return servers.at(-1);
}
export const killServers = () => Promise.all(servers.map((server) => server.kill()));
