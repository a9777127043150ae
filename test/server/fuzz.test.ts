// Mutations of real requests, sent to a tiny real model. CHATC_FUZZ=FIRST,COUNT runs other seeds, or more.
import { once } from "node:events";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { Random } from "../../conformance/differential/random.ts";
import { CLI, startNode } from "../cli/chatc.ts";
import { FORMAT, SCHEMA, TOOL } from "../inference/constrained.ts";
import { variant } from "../inference/support.ts";
import { JSON_CALLS } from "./support.ts";

const [FIRST, COUNT] = (process.env.CHATC_FUZZ ?? "0,240").split(",").map(Number);
/** Later seeds that reach what few do: a bound of NaN, and an object as a required key or as a call's id. */
const RARE_SEEDS = [2554, 1703, 819];
const MOST_MEGABYTES = 400;
const MOST_MS = 30_000;

const name = "forecast";
const values = { city: "Oslo", days: 3 };
const text = (words, type = "text") => [{ type, text: words }];
const sampling = { temperature: 0.7, top_p: 0.9, top_k: 20, stream: false };
const more = { min_p: 0.1, repetition_penalty: 1.1, presence_penalty: 1, seed: 1, min_tokens: 1, logit_bias: { 7: 5 } };
const RANGES = {
  type: "array",
  minItems: 1,
  maxItems: 3,
  items: {
    anyOf: [
      { type: "number", minimum: 0, maximum: 9, multipleOf: 0.5 },
      { type: "string", pattern: "^a+$", maxLength: 4 },
    ],
  },
};

const REQUESTS = [
  [
    "chat/completions",
    {
      messages: [
        { role: "system", content: "Be brief." },
        { role: "user", content: text("Hi") },
        {
          role: "assistant",
          reasoning_content: "Hm",
          tool_calls: [{ id: "1", type: "function", function: { name, arguments: JSON.stringify(values) } }],
        },
        { role: "tool", tool_call_id: "1", content: "Sun" },
      ],
      tools: [TOOL],
      tool_choice: { type: "function", function: { name } },
      parallel_tool_calls: false,
      chat_template_kwargs: { enable_thinking: true },
    },
  ],
  [
    "chat/completions",
    {
      messages: [{ role: "user", content: "Hi" }],
      response_format: FORMAT,
      n: 2,
      stop: ["x"],
      top_logprobs: 2,
      ...more,
    },
  ],
  [
    "chat/completions",
    {
      messages: [{ role: "user", content: "Hi" }],
      response_format: { type: "json_schema", json_schema: { name, schema: RANGES } },
      reasoning_effort: "low",
    },
  ],
  [
    "completions",
    {
      prompt: ["Hi", [5, 6]],
      n: 2,
      logprobs: 2,
      echo: false,
      stop: "x",
      stream_options: { include_usage: true },
      ...more,
    },
  ],
  [
    "responses",
    {
      instructions: "Be brief.",
      input: [
        { role: "user", content: text("Hi", "input_text") },
        { type: "reasoning", summary: [], content: text("Hm", "reasoning_text") },
        { type: "function_call", call_id: "1", name, arguments: JSON.stringify(values) },
        { type: "function_call_output", call_id: "1", output: "Sun" },
      ],
      tools: [{ type: "function", name, parameters: SCHEMA }],
      tool_choice: "required",
      reasoning: { effort: "low" },
      include: ["reasoning.encrypted_content"],
      metadata: { a: "b" },
    },
  ],
  [
    "responses",
    {
      input: [
        { role: "user", content: "Hi" },
        { type: "custom_tool_call", call_id: "1", name: "patch", input: "a" },
        { type: "custom_tool_call_output", call_id: "1", output: "Done" },
      ],
      tools: [
        { type: "web_search" },
        { type: "custom", name: "patch", format: { type: "text" } },
        { type: "namespace", name: "n", tools: [{ type: "function", name }] },
      ],
      text: { format: { type: "json_object" }, verbosity: "low" },
    },
  ],
  [
    "messages",
    {
      system: text("Be brief."),
      messages: [
        { role: "user", content: "Hi" },
        {
          role: "assistant",
          content: [
            { type: "thinking", thinking: "Hm", signature: "" },
            { type: "tool_use", id: "1", name, input: values },
          ],
        },
        { role: "user", content: [{ type: "tool_result", tool_use_id: "1", is_error: true, content: text("Sun") }] },
      ],
      tools: [{ name, input_schema: SCHEMA, cache_control: { type: "ephemeral" } }],
      tool_choice: { type: "tool", name, disable_parallel_tool_use: true },
      thinking: { type: "enabled", budget_tokens: 1024 },
      stop_sequences: ["x"],
    },
  ],
  [
    "messages",
    {
      messages: [{ role: "user", content: text("Hi") }],
      output_config: { effort: "low", format: { type: "json_schema", schema: SCHEMA } },
    },
  ],
];

/** As JSON text, since JavaScript has no value for some of them. */
const ODD = [
  ..."null true false 0 -1 1.0 0.5 1e-300 1e300 1e999 NaN -Infinity 9007199254740991 99999999999999999999999".split(
    " ",
  ),
  ...'"" "\\ud800" "\\u0000" "__proto__" "constructor" "<|im_end|>" "{" "(" [] [null] [[]] [{}] {} {"0":1} {"$ref":"#"}'.split(
    " ",
  ),
  ...'{"__proto__":{"type":"text"}} {"toString":1} {"type":null} {"type":1e999} {"type":99999999999999999999999}'.split(
    " ",
  ),
  `${"[".repeat(900)}${"]".repeat(900)}`,
  `${'{"items":'.repeat(900)}{}${"}".repeat(900)}`,
];

function placesIn(value) {
  if (typeof value !== "object" || value === null) return [];
  return Object.keys(value).flatMap((key) => [[value, key], ...placesIn(value[key])]);
}

function mutated(random) {
  const [route, given] = random.pick(REQUESTS);
  const body = structuredClone({ model: "any", ...sampling, ...given, stream: random.chance(0.5) });
  do {
    const places = placesIn(body);
    const [[holder, key], [other, otherKey]] = [random.pick(places), random.pick(places)];
    if (random.chance(0.15)) delete holder[key];
    else if (random.chance(0.25))
      holder[random.chance(0.5) || Array.isArray(holder) ? key : otherKey] = structuredClone(other[otherKey]);
    else holder[key] = `@${random.pick([...ODD.keys()])}`;
  } while (random.chance(0.3));
  body[route === "responses" ? "max_output_tokens" : "max_tokens"] = 4;
  return [route, JSON.stringify(body).replace(/"@(\d+)"/g, (_, index) => ODD[index])];
}

test("no mistake of a client's fails the server", async () => {
  const flags = ["--template", JSON_CALLS, "--port", "0", "--device", "cpu", "--threads", "1"];
  // The requests with tools need more than the fixture's own window.
  const model = variant("smollm2", { "config.json": { max_position_embeddings: 4096 } });
  const child = startNode([`--max-old-space-size=${MOST_MEGABYTES}`, CLI, "serve", model, ...flags]);
  child.stdout.resume();
  let said = "";
  child.stderr.on("data", (more) => {
    said += more;
  });
  const failures = [];
  const answered = new Set();
  try {
    while (!/Listening on \S+\n/.test(said)) await once(child.stderr, "data", { signal: AbortSignal.timeout(60_000) });
    const [, url] = /Listening on (\S+)/.exec(said);
    for (const seed of [...Array.from({ length: COUNT }, (_, index) => FIRST + index), ...RARE_SEEDS]) {
      const [route, body] = mutated(new Random(seed, 0));
      said = "";
      const response = await fetch(`${url}/v1/${route}`, {
        method: "POST",
        body,
        signal: AbortSignal.timeout(MOST_MS),
      });
      await response.text();
      if (response.ok) answered.add(route);
      // A failure in mid-stream shows only on standard error.
      if (response.status >= 500 || said) failures.push(`seed ${seed}, ${route}: ${said}${body.slice(0, 1500)}`);
    }
  } finally {
    child.kill();
  }
  assert.equal(failures, []);
  assert.equal([...answered].sort(), ["chat/completions", "completions", "messages", "responses"]);
});

test.run();
