// From a request with images to ids and a job's images. transformers' processors gave the fixtures' ids.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { adapt } from "../../chat/index.ts";
import { compile } from "../../compiler/compile.ts";
import { MOST_IMAGES } from "../../inference/images/picture.ts";
import { Conversation } from "../../inference/model/conversation.ts";
import { createChatModel } from "../../inference/model/model.ts";
import { readSettings } from "../../inference/model/settings.ts";
import { openTokenizer } from "../../inference/tokenizer/tokenizer.ts";
import { openFiles } from "../../sources/open.ts";

const MODES = ["escape", "parse"] as const;
const said = (role, ...content) => ({ role, content });
const text = (text) => ({ type: "text", text });
const image = (image) => ({ type: "image", image });
const asking = (...parts) => ({ messages: [said("user", ...parts)], add_generation_prompt: true });
const sha = (bytes) => createHash("sha256").update(bytes).digest("hex");

async function open(family, template?, takesImages = true) {
  const folder = fileURLToPath(new URL(`../fixtures/vision/${family}/`, import.meta.url));
  const read = (name) => readFileSync(folder + name);
  const files = await openFiles(folder, {});
  const tokenizer = await openTokenizer(files, { template: template && compile(template) });
  const jobs = [];
  const engine = {
    async *generate(job) {
      jobs.push(job);
      for (const token of [...tokenizer.encodeText("ok"), ...tokenizer.encodeText("<|end|>")]) yield { token };
    },
    dispose: async () => {},
  };
  const placed = { engine, takesImages, device: "cpu" as const, dtype: undefined, passedOver: [], contextLength: 4096 };
  const model = createChatModel(placed, tokenizer, await readSettings(files));
  const jobOf = (request, options?) => model.generate(request, options).then(() => jobs.at(-1));
  const { placeholder, imageToken } = tokenizer.settings.processor;
  const placesIn = (ids) => ids.flatMap((id, at) => (id === tokenizer.vocabulary.idOf(imageToken) ? at : []));
  const [wide, tall] = [read("wide.png"), read("tall.png")];
  return { tokenizer, model, jobs, jobOf, read, wide, tall, placeholder, imageToken, placesIn };
}

async function refuses(work, pattern) {
  const error = await (async () => work())().then(
    () => assert.unreachable(`nothing like ${pattern} was thrown`),
    (thrown) => thrown,
  );
  assert.match(error.message, pattern);
  assert.is(error.kind, "request");
}

for (const family of ["idefics3", "gemma3", "qwen3_vl", "qwen3_5"]) {
  const { tokenizer, jobOf, read, wide, tall, placeholder, imageToken, placesIn } = await open(family);

  test(`${family}: the ids are the processor's, and each picture has its own places`, async () => {
    const { chats } = JSON.parse(`${read("expected.json")}`);
    for (const { messages: given, pictures, ids } of Object.keys(chats).map((name) => chats[name])) {
      const filled = (part) => (part.path ? image(read(part.path)) : part);
      const messages = given.map((one) =>
        Array.isArray(one.content) ? said(one.role, ...one.content.map(filled)) : one,
      );
      const request = { messages, add_generation_prompt: true };
      for (const controlTokens of [...MODES, "reject"] as const) {
        for (const options of [{}, { adapt: true }, { messageIndices: true }])
          assert.equal(tokenizer.encode(request, { ...options, controlTokens }).ids, ids);
      }
      const { prompt, images = [] } = await jobOf(request);
      assert.equal(prompt, ids);
      assert.equal(
        images.map(({ hash }) => hash),
        pictures.map((name) => sha(read(name))),
      );
      assert.equal(
        images.flatMap(({ places }) => places),
        placesIn(ids),
      );
      for (const { bytes, places } of images)
        assert.is(places.length, placesIn(tokenizer.encode(asking(image(bytes))).ids).length);
    }
  });

  test(`${family}: a typed placeholder or image token is text`, async () => {
    const typed = `a ${placeholder}${imageToken} b`;
    const request = asking(text(typed), image(wide), text(typed));
    const count = placesIn(tokenizer.encode(asking(image(wide))).ids).length;
    for (const controlTokens of MODES) {
      const { prompt, images } = await jobOf(request, { controlTokens });
      assert.equal(images[0].places, placesIn(prompt));
      assert.is(images[0].places.length, count);
      assert.is(tokenizer.decode(prompt, { skipSpecialTokens: true }).split(typed).length, 3);
      assert.equal(tokenizer.encode(request, { controlTokens, messageIndices: true }).ids, prompt);
    }
    await refuses(() => jobOf(request, { controlTokens: "reject" }), /^messages\[0\]\.content\[0\]\.text holds/);
  });

  test(`${family}: kept ids go on with new images, and their own are found`, async () => {
    const first = asking(image(wide), text("what?"));
    const kept = [...tokenizer.encode(first).ids, ...tokenizer.encodeText("ok<|end|>")];
    const later = (part, ...more) => ({
      messages: [
        said("user", part, text("what?")),
        said("assistant", text("ok")),
        said("user", text("and\n"), ...more),
      ],
    });
    const request = later(image(wide), image(tall), text(placeholder));
    for (const controlTokens of MODES) {
      const [fresh, extended] = [undefined, kept].map((after) => tokenizer.prepare(request, { after, controlTokens }));
      assert.equal(extended.ids, fresh.ids);
      assert.equal(extended.images, fresh.images);
      assert.is(extended.images.length, 2);
      assert.equal(tokenizer.extend(kept, request, { controlTokens }).ids, fresh.ids);
    }
    await refuses(() => tokenizer.prepare(later(text("")), { after: kept }), /the request has no image/);
    await refuses(() => tokenizer.prepare(later(text(""), image(wide)), { after: kept }), /the request has no image/);
    const without = tokenizer.encodeText("<|turn|>user\nwhat?<|end|>\n<|turn|>assistant\nok<|end|>");
    await refuses(() => tokenizer.prepare(later(image(wide)), { after: without }), /is not the image/);
  });
}

const { tokenizer, model, jobs, jobOf, wide, tall, placesIn } = await open("idefics3");
const base64 = wide.toString("base64");
const url = `data:image/png;base64,${base64}`;

test("every client's shape gives the same job, and the request is left as it was", async () => {
  const wanted = await jobOf(asking(image(wide), text("what?")));
  const parts = [
    ...[new Uint8Array(wide), new Uint8Array(wide).buffer, new Blob([wide]), url, new URL(url), base64].map(image),
    { type: "image", url },
    { type: "image", base64 },
    { image: url },
    { type: "image_url", image_url: { url, detail: "auto" } },
    { type: "input_image", image_url: url },
    { type: "image", source: { type: "base64", media_type: "image/png", data: base64 } },
  ];
  const requests = parts.map((part) => asking(Object.freeze(part), text("what?")));
  for (const request of [
    ...requests,
    { messages: [Object.freeze({ role: "user", content: "what?", images: [base64] })] },
  ]) {
    const { prompt, images } = await jobOf(request);
    assert.equal([prompt, images[0].hash], [wanted.prompt, sha(wide)]);
  }
});

test("what can't be shown is refused by its field", async () => {
  const opened = [
    image("/tmp/a.png"),
    { type: "image", path: "a" },
    { type: "image_url", image_url: { url: "https://example.invalid/a" } },
    { type: "image", source: { type: "file", file_id: "file_1" } },
  ];
  for (const part of opened)
    await refuses(() => jobOf(asking(text("a"), part)), /^messages\[0\]\.content\[1\] .*never opened/);
  await refuses(() => jobOf(asking({ type: "image" })), /^messages\[0\]\.content\[0\] is an image with no data/);
  await refuses(() => jobOf(asking(image(5))), /must hold an image/);
  await refuses(() => jobOf(asking({ type: "audio", audio: url })), /gets only text and images/);
  await refuses(() => jobOf(asking(...Array(MOST_IMAGES + 1).fill(image(wide)))), /one image too many/);
  await refuses(() => tokenizer.encode(asking(image(new Blob([wide])))), /is a Blob/);
  await refuses(
    () => tokenizer.encode({ messages: [{ role: "user", content: "a", images: [wide] }] }),
    /images\[0\].*adapt/,
  );
  for (const content of [image(wide), [image(url), { size: 1 }]])
    await refuses(() => jobOf({ messages: [{ role: "user", content }] }), /^messages\[0\]\.content has an image/);
  const blind = await open("idefics3", undefined, false);
  await refuses(() => blind.jobOf(asking(image(wide))), /its type is image, and the model gets only text$/);
});

test("an image beside the messages is placed, and a buffer may be used again", async () => {
  const buffer = Buffer.from(tall);
  const { images } = await jobOf({ system: [text("a"), image(buffer)], ...asking(image(wide)) });
  buffer.fill(0);
  assert.equal(
    images.map(({ bytes }) => sha(bytes)),
    [sha(tall), sha(wide)],
  );
});

test("a part with no data keeps its placeholder in encode", () => {
  assert.is(placesIn(tokenizer.encode(asking({ type: "image" })).ids).length, 1);
  const [alone, both] = [[], [{ type: "image" }]].map((more) => tokenizer.encode(asking(...more, image(wide))).ids);
  assert.is(placesIn(both).length, placesIn(alone).length + 1);
});

test("masks, message indices and fit count an image's tokens", () => {
  const messages = [wide, tall].flatMap((bytes) => [
    said("user", image(bytes), text("what?")),
    said("assistant", text("ok")),
  ]);
  for (const adapt of [false, true]) {
    const { ids, mask, messageIndices } = tokenizer.encode({ messages }, { adapt, mask: true, messageIndices: true });
    assert.is(tokenizer.decode(ids.filter((_, at) => mask[at])).replaceAll("\n", ""), "ok<|end|>ok<|end|>");
    assert.equal([...new Set(placesIn(ids).map((at) => messageIndices[at]))], [0, 2]);
    assert.match(tokenizer.decode(ids.filter((_, at) => messageIndices[at] === 3)), /^[^?]*ok<\|end\|>\n?$/);
  }
  const { length } = tokenizer.encode({ messages: messages.slice(2) }).ids;
  const { dropped, tokens, request } = tokenizer.fit({ messages }, { maxTokens: length + 20 });
  assert.equal([dropped, tokens], [2, length]);
  assert.is(request.messages[0], messages[2]);
});

const PARTS = "{% for p in m.content %}{{ '<image>' if p.type == 'image' else p.text }}{% endfor %}";
const CONTENT = `{% if m.content is string %}{{ m.content }}{% else %}${PARTS}{% endif %}`;
const CALLS = "{% for c in m.tool_calls or [] %}<call>{{ c.function | tojson }}</call>{% endfor %}";
const turns = (body, list = "messages") =>
  `{% for m in ${list} %}<|turn|>{{ m.role }}\n${body}<|end|>\n{% endfor %}{{ '<|turn|>assistant\n' if add_generation_prompt }}`;

test("a picture follows its placeholder where a template reorders, and a lost or repeated one is refused", async () => {
  const request = { messages: [said("user", image(wide)), said("user", image(tall))] };
  const { tokenizer: reversed } = await open("idefics3", turns(CONTENT, "messages | reverse"));
  assert.equal(reversed.encode(request).ids, tokenizer.encode({ messages: request.messages.toReversed() }).ids);
  const { tokenizer: twice } = await open("idefics3", turns(CONTENT + CONTENT));
  await refuses(() => twice.encode(asking(image(wide))), /prints <image> 2 times, and the request has 1 image$/);
  const { tokenizer: firstTwice } = await open("idefics3", turns(CONTENT, "[messages[0], messages[0]]"));
  await refuses(() => firstTwice.encode(request), /drops or repeats/);
});

test("a result's images stay in it, or go to a user's message after the round", async () => {
  const use = (id) => ({ type: "tool_use", id, name: "look", input: {} });
  const result = (id, ...content) => ({ type: "tool_result", tool_use_id: id, content });
  const messages = [
    said("user", text("look")),
    said("assistant", use("a"), use("b")),
    said("user", result("b", image(tall)), result("a", text("seen"), image(wide))),
  ];
  const onlyText = `{% if m.role == 'tool' %}{{ '' + m.content }}{% else %}${CONTENT}{% endif %}`;
  for (const [body, roles] of [
    [CONTENT, "user assistant tool tool assistant"],
    [onlyText, "user assistant tool tool user assistant"],
  ]) {
    const own = await open("idefics3", turns(body + CALLS));
    const { prompt, images } = await own.jobOf({ messages });
    assert.is(
      own.tokenizer
        .decode(prompt)
        .match(/(?<=<\|turn\|>)\w+/g)
        .join(" "),
      roles,
    );
    assert.equal(
      images.map(({ hash, field }) => [hash, field]),
      [
        [sha(wide), "messages[2].content[1].content[1]"],
        [sha(tall), "messages[2].content[0].content[0]"],
      ],
    );
    const kinds = [];
    const adapted = adapt(own.tokenizer.template, { messages }, { onChange: ({ kind }) => kinds.push(kind) });
    assert.is(kinds.filter((kind) => kind === "movedMedia").length, body === onlyText ? 2 : 0);
    assert.equal((await own.jobOf(adapted)).prompt, prompt);
  }
  const emulated = tokenizer.prepare({ messages }, { emulateTools: true });
  assert.equal(
    emulated.images.map(({ bytes }) => sha(bytes)),
    [sha(wide), sha(tall)],
  );
});

test("a conversation keeps a picture for the next question", async () => {
  const conversation = new Conversation(model);
  for (const question of [[image(wide), text("what?")], "and?"]) for await (const _ of conversation.ask(question, {}));
  assert.equal(jobs.at(-1).images, jobs.at(-2).images);
  assert.is(jobs.at(-1).images[0].hash, sha(wide));
});

test.run();
