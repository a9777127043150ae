import { test } from "uvu";
import * as assert from "uvu/assert";
import { compile } from "../../chat/index.ts";
import { KeptReplies } from "../../server/kept/store.ts";
import { until } from "../support/until.ts";
import { all, call, clientOf, PARAMETERS, post, THINKING, WEATHER, withServer } from "./support.ts";

const keptBytes = 1e6;
const user = (content) => ({ role: "user", content });
const said = (content, more) => ({ role: "assistant", content, ...more });
/** The template would respace it. */
const ODD_CALL = call('{ "days":1.0,  "city":"Oslo" }');
const callsFirst = (prompt) => (prompt.includes("<result>") ? "Sunny." : ODD_CALL);
const statusIn = (chat) => async (messages, more) => (await post(chat, { messages, ...more })).kept_tokens.status;

test("a reply that comes back as clients write it is gone on from, and an edited history is not", async () => {
  const check = async ({ client, chat, url, log }) => {
    const [tools, question] = [[WEATHER], user("Weather?")];
    const create = (messages, more) =>
      client.chat.completions.create({ messages, tools, return_token_ids: true, ...more });
    const first = await create([question], { tool_choice: "required" });
    assert.equal(first.kept_tokens, { status: "first_turn", count: 0 });
    const [{ message, token_ids }] = first.choices;
    const ids = [...first.prompt_token_ids, ...token_ids];
    const result = { role: "tool", tool_call_id: message.tool_calls[0].id, content: "sun" };
    const withArguments = (values) => ({
      ...message,
      tool_calls: [{ ...message.tool_calls[0], function: { name: "weather", arguments: values } }],
    });
    for (const back of [
      message,
      { ...message, content: "", annotations: [], audio: null, function_call: null },
      { ...message, content: [{ type: "text", text: "", cache_control: { type: "ephemeral" } }] },
      withArguments('{"city":"Oslo","days":1}'),
      withArguments({ city: "Oslo", days: 1 }),
    ]) {
      const second = await create([question, back, result]);
      assert.equal(second.kept_tokens, { status: "kept", count: ids.length });
      assert.equal(second.prompt_token_ids.slice(0, ids.length), ids);
    }
    await until(() => log.length === 6, "the log");
    assert.equal([log[5].kept_status, log[5].kept_tokens], ["kept", ids.length]);

    const history = [question, message, result];
    const [chunk] = await all(await create(history, { stream: true }));
    const headers = { authorization: "Bearer none" };
    const counted = await post(`${url}/tokenize`, { messages: history, tools }, { headers });
    assert.equal([chunk.kept_tokens.status, counted.tokens], ["kept", chunk.prompt_token_ids]);
    const status = async (messages, more) => (await create(messages, more)).kept_tokens.status;
    assert.is(await status([...history, said("Sunny."), user("And?")]), "kept");
    assert.is(await status([...history, said("Rainy."), user("And?")]), "other_turns");
    assert.is(await status([...history, said("Sun")]), "continued");
    assert.is(await status([...history, said("SunSunny."), user("And?")]), "kept");
    for (const [messages, more] of [
      [[question, withArguments('{"city":"Rome","days":1}'), result]],
      [[question, { ...message, content: "So." }, result]],
      [[user("Weather? "), message, result]],
      [[question, message, { ...result, content: "rain" }, said("Sunny."), user("And?")]],
      [history, { tools: [{ ...WEATHER, function: { ...WEATHER.function, description: "New" } }] }],
      [history, { chat_template_kwargs: { x: 1 } }],
      [history, { tool_choice: "none" }],
      [history, { cache_salt: "other" }],
    ])
      assert.is.not(await status(messages, more), "kept", JSON.stringify([messages, more]));
    const other = await clientOf(url, "other").chat.completions.create({ messages: history, tools });
    assert.equal(
      [other.kept_tokens.status, await statusIn(chat)(history, { tools })],
      ["unknown_reply", "unknown_reply"],
    );
  };
  await withServer(callsFirst, check, { keptBytes });
});

test("Responses and Messages go on from their replies, and say so whole and streamed", async () => {
  const check = async ({ client, url, seen }) => {
    const tools = [{ type: "function", name: "weather", parameters: PARAMETERS, strict: false }];
    const { output } = await client.responses.create({ input: "Weather?", tools });
    const input = [
      user("Weather?"),
      ...output,
      { type: "function_call_output", call_id: output[0].call_id, output: "sun" },
    ];
    assert.is((await client.responses.create({ input, tools })).kept_tokens.status, "kept");
    assert.ok(seen.prompts.at(-1).includes(ODD_CALL));
    const events = await all(await client.responses.create({ input, tools, stream: true }));
    for (const { response } of [events[0], events.at(-1)]) assert.is(response.kept_tokens.status, "kept");

    const body = { max_tokens: 200, tools: [{ name: "weather", input_schema: PARAMETERS }] };
    const { content } = await post(`${url}/v1/messages`, { ...body, messages: [user("Weather?")] });
    const result = { type: "tool_result", tool_use_id: content[0].id, content: "sun", cache_control: {} };
    const marked = [{ type: "text", text: "Weather?", cache_control: { type: "ephemeral" } }];
    const next = { ...body, messages: [user(marked), said(content), user([result])] };
    assert.is((await post(`${url}/v1/messages`, next)).kept_tokens.status, "kept");
    assert.ok(seen.prompts.at(-1).includes(ODD_CALL));
    assert.is((await post(`${url}/v1/messages/count_tokens`, next)).input_tokens, seen.jobs.at(-1).prompt.length);
    const streamed = await fetch(`${url}/v1/messages`, {
      method: "POST",
      body: JSON.stringify({ ...next, stream: true }),
    });
    assert.match(await streamed.text(), /"message_start".*"kept_tokens":\{"status":"kept"/);
  };
  await withServer(callsFirst, check, { keptBytes });
});

test("reasoning may be left out or renamed but not edited, and replies with one text are never confused", async () => {
  const script = (_, { seed = 0 }) => `<think>Way ${seed}</think>Yes`;
  const check = async ({ chat, seen }) => {
    const status = statusIn(chat);
    const after = (more) => [user("Hi"), said("Yes", more), user("Sure?")];
    await status([user("Hi")]);
    for (const more of [{}, { reasoning: "Way 0" }, { reasoning: "Way 0", reasoning_content: "Way 0" }]) {
      assert.is(await status(after(more)), "kept");
      assert.match(seen.prompts.at(-1), "Way 0");
    }
    const edited = after({ reasoning_content: "Way 9" });
    assert.is(await status([...edited, said("Yes"), user("Really?")]), "unknown_reply");
    assert.is(await status(edited), "unknown_reply");
    await status([user("Hi")], { seed: 1 });
    assert.is(await status(after()), "ambiguous");
    assert.is(await status(after({ reasoning: "Way 1" })), "kept");
    assert.match(seen.prompts.at(-1), "Way 1");
  };
  await withServer(script, check, { keptBytes, template: THINKING });
});

test("a reply that was cut off is closed, and without the flag nothing is kept", async () => {
  for (const bytes of [keptBytes, undefined]) {
    const check = async ({ chat, seen }) => {
      const { choices } = await post(chat, { messages: [user("Hi")], stop: " two" });
      const next = await post(chat, { messages: [user("Hi"), choices[0].message, user("More")] });
      assert.is(next.kept_tokens?.status, bytes && "kept");
      assert.ok(seen.prompts[1].includes(`${bytes ? "one two" : "one"}<|im_end|>\n<|im_start|>user\nMore`));
    };
    await withServer(() => "one two three", check, { keptBytes: bytes });
  }
});

test("a call's id is part of the reply if the model wrote it", async () => {
  const template = compile(
    "{{ tools | tojson }}{% for m in messages %}<|turn|>{{ m.role }}\n{{ m.tool_call_id }}{{ m.content or '' }}" +
      '{% for c in m.tool_calls or [] %}<call>{"id": "{{ c.id }}", "name": "{{ c.function.name }}", "arguments": ' +
      "{{ c.function.arguments | tojson }}}</call>{% endfor %}<|end|>{% endfor %}" +
      "{% if add_generation_prompt %}<|turn|>assistant\n{% endif %}",
  );
  const check = async ({ chat }) => {
    const [{ message }] = (await post(chat, { messages: [user("Hi")], tools: [WEATHER] })).choices;
    const statusWith = (id) => {
      const back = { ...message, tool_calls: [{ ...message.tool_calls[0], id }] };
      return statusIn(chat)([user("Hi"), back, { role: "tool", tool_call_id: id, content: "sun" }], {
        tools: [WEATHER],
      });
    };
    assert.equal([await statusWith("abcdefghi"), await statusWith("jklmnopqr")], ["kept", "other_call_ids"]);
  };
  const written = '<call>{"id": "abcdefghi", "name": "weather", "arguments": {"city": "Oslo"}}</call>';
  await withServer(() => written, check, { keptBytes, template });
});

const turn = (key) => ({ key, callIds: [] });

test("a rollout's memory is linear in its length, and the oldest replies make room", () => {
  const kept = new KeptReplies(1e6);
  const [turns, ids] = [[], []];
  for (let step = 0; step < 100; step++) {
    const [from] = step ? kept.find(turns) : [];
    turns.push(turn(`step ${step}`));
    ids.push(...Array(500).fill(step));
    kept.add(turns, ids, from);
  }
  assert.equal(kept.idsOf(kept.find(turns)[0]), ids);
  assert.ok(kept.bytes < 2 * 4 * ids.length);
  const fill = (count) => {
    for (let other = 0; other < count; other++) {
      kept.add([turn(`other ${count} ${other}`)], Array(5000).fill(other));
      assert.ok(kept.bytes <= 1e6);
    }
  };
  fill(40);
  assert.is(kept.idsOf(kept.find(turns)[0]), undefined);
  kept.add(turns, [1, 2, 3]);
  assert.is(kept.find(turns).length, 2, "a new reply is not taken for an expired one with its text");
  fill(300);
  assert.equal(kept.find(turns), []);
});

test.run();
