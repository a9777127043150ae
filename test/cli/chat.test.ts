import { once } from "node:events";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { setImmediate } from "node:timers/promises";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { converse } from "../../cli/chat/conversation.ts";
import { loadModel } from "../../dist/inference.js";
import { folderWith } from "../support/hub.ts";
import { root } from "../support/needs.ts";
import { chatc } from "./chatc.ts";

const CTRL_C = "\x03";
const folder = join(root, "test/fixtures/models/smollm2");
const chat = (input, ...flags) => chatc(["chat", folder, "--max-new-tokens", "8", ...flags], { input });
const user = (content) => ({ role: "user", content });
const SYSTEM = { role: "system", content: "Be brief." };

async function libraryReplies(questions, messages = []) {
  const model = await loadModel(folder);
  let replies = "";
  for (const question of questions) {
    messages.push(user(question));
    messages.push((await model.generate({ messages }, { maxNewTokens: 8 })).message);
    replies += `${messages.at(-1).content}\n`;
  }
  await model.dispose();
  return replies;
}

/** A conversation at a pretend terminal, with a model that thinks, says a word, and waits if told to. */
function terminal() {
  const [stdin, stdout, stderr] = [0, 1, 2].map(() =>
    Object.assign(new PassThrough({ encoding: "utf8" }), { isTTY: true, hasColors: () => true }),
  );
  const asked = [];
  const model = {
    device: "cpu",
    dtype: "fp32",
    passedOver: [],
    async *stream({ messages }, { signal }) {
      asked.push(messages);
      const { content } = messages.at(-1);
      yield { type: "reasoning", text: "Hmm" };
      if (content !== "think") yield { type: "content", text: "Well" };
      if (content !== "hi") await once(signal, "abort");
      signal.throwIfAborted();
      const message = { role: "assistant", content: "Well", reasoning_content: "Hmm" };
      yield { type: "done", message, finishReason: "stop", usage: { completionTokens: 2 } };
    },
  };
  const ended = converse(model, {}, SYSTEM.content, { stdin, stdout, stderr });
  return async (...keys) => {
    for (const key of [...keys, CTRL_C]) await setImmediate(stdin.write(key));
    assert.is(await ended, 0);
    return { asked, stdout: stdout.read(), stderr: stderr.read() };
  };
}

test("each piped line is a turn of one conversation, and the speed goes to standard error", async () => {
  const { status, stdout, stderr } = await chat("\ufeffhé\r\n\r\n/clear\r\nthere", "--system", SYSTEM.content);
  assert.is(stdout, await libraryReplies(["hé", "/clear", "there"], [SYSTEM]));
  assert.match(stderr, /^(\[\d tokens, [\d.]+ tokens\/s.*\]\n){3}$/);
  assert.is(status, 0);
});

test("--var reaches the template in chat and in generate", async () => {
  const source = "{% if count %}{{ raise_exception('count is ' ~ (count + 1)) }}{% endif %}{{ messages[0].content }}";
  const flags = ["--template", join(folderWith({ "count.jinja": source }), "count.jinja"), "--var", "count=2"];
  for (const { stderr } of [await chat("hi", ...flags), await chatc(["generate", folder, "hi", ...flags])])
    assert.match(stderr, "count is 3");
});

test("a turn that fails is reported and left out, and the next is answered", async () => {
  const { status, stdout, stderr } = await chat(`hello\n${"x".repeat(600)}\nthere\n`);
  assert.is(stdout, await libraryReplies(["hello", "there"]));
  assert.match(stderr, /chatc: The prompt has .* context window of 512 tokens/);
  assert.is(status, 1);
});

test("input that isn't UTF-8 is refused", async () => {
  assert.equal(await chat(Buffer.from("\ufeffhello\r\n", "utf16le")), {
    status: 1,
    stdout: "",
    stderr: "chatc: standard input is not UTF-8 text. Save it as UTF-8.\n",
  });
});

test("reasoning is dimmed, and stays in the history until /clear", async () => {
  const { asked, stdout, stderr } = await terminal()("hi\r", "hi\r", "/clear\r", "hi\r");
  assert.is(stdout, "Well\nWell\nWell\n");
  assert.ok(stderr.includes("\x1b[2mHmm\x1b[22m\n"));
  assert.is(asked[1][2].reasoning_content, "Hmm");
  assert.equal(asked[2], [SYSTEM, user("hi")]);
});

test("Ctrl-C stops a reply and keeps what was shown, or drops the question if nothing was", async () => {
  const { asked, stderr } = await terminal()("talk\r", CTRL_C, "think\r", CTRL_C, "hi\r");
  assert.equal(asked[2], [SYSTEM, user("talk"), { role: "assistant", content: "Well" }, user("hi")]);
  assert.is(stderr.match(/\[stopped\]/g).length, 2);
});

test.run();
