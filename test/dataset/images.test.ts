import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parquetWriteBuffer } from "hyparquet-writer";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { convertBatch } from "../../dataset/convert.ts";
import { loadEncoder } from "../../dataset/encoder.ts";
import { root } from "../support/needs.ts";
import { folderWith } from "./in-process.ts";
import { rowsIn } from "./support.ts";

const MODEL = join(root, "test/fixtures/vision/qwen3_5");
const TEMPLATE = readFileSync(join(MODEL, "chat_template.jinja"), "utf8");
const PNG = readFileSync(join(MODEL, "wide.png"));
const PNG_URL = `data:image/png;base64,${PNG.toString("base64")}`;

const PLACE = { type: "image" };
const user = (...parts) => ({ role: "user", content: [...parts, { type: "text", text: "Q" }] });
const ANSWER = { role: "assistant", content: "A" };
const TWO_TURNS = { messages: [user(PLACE), ANSWER, user(PLACE, PLACE), ANSWER], images: ["a.png", "b.png", "c.png"] };

async function convert(row, flags = {}, source = TEMPLATE) {
  const definition = {
    sources: [{ name: "default", file: "t.jinja", source }],
    specialTokens: { eos_token: "<|end|>" },
  };
  const conversion = { source: MODEL, definition, options: { input: "-", output: "-", ...flags } };
  const bytes = new TextEncoder().encode(JSON.stringify(row));
  const batch = convertBatch({ bytes, spans: [0, bytes.length, 1] }, await loadEncoder(conversion), conversion);
  return { rows: rowsIn(new TextDecoder().decode(batch.bytes)), error: batch.badRows[0]?.cause };
}

async function imagesOf(row, flags?, source?) {
  const { rows, error } = await convert(row, flags, source);
  return error ?? rows.map(({ images }) => images);
}

test("each way to hold images gives a list of strings, with one for each placeholder", async () => {
  const messages = [user(PLACE), ANSWER];
  const inline = (part) => ({ messages: [user(part), ANSWER] });
  const base64 = PNG.toString("base64");
  for (const [row, expected] of [
    [{ messages, images: ["a.png"] }, ["a.png"]],
    [{ messages, images: '["a.png"]' }, ["a.png"]],
    [{ messages, image: "a.png", image_url: "https://example.com/a.png" }, ["a.png"]],
    [{ messages, image: { bytes: null, path: "a.png" } }, ["a.png"]],
    [{ messages, images: [{ bytes: base64, path: "a.png" }] }, [PNG_URL]],
    [{ prompt: [user(PLACE)], completion: [ANSWER], images: ["a.png"] }, ["a.png"]],
    [{ prompt: [user(PLACE)], chosen: "yes", rejected: "no", images: ["a.png"] }, ["a.png"]],
    [{ prompt: [user(PLACE)], image: "a.png" }, ["a.png"]],
    [inline({ type: "image", image: "a.png" }), ["a.png"]],
    [inline({ type: "image_url", image_url: { url: PNG_URL } }), [PNG_URL]],
    [inline({ type: "image", source: { type: "base64", media_type: "image/png", data: base64 } }), [PNG_URL]],
    [{ messages: [user({ type: "image", path: "a.png" }, PLACE), ANSWER], images: ["b.png"] }, ["a.png", "b.png"]],
    [{ messages: [user(), ANSWER], images: null }, []],
    [{ messages: [user(), ANSWER] }, undefined],
  ])
    assert.equal(await imagesOf(row), [expected], JSON.stringify(row));
  const images = [{ bytes: base64, path: "a.png" }];
  assert.equal(await imagesOf({ messages, images }, { keep: ["images"] }), [images]);
});

test("a row whose images and placeholders differ in number is bad", async () => {
  const { messages } = TWO_TURNS;
  assert.match(await imagesOf({ messages, images: ["a.png"] }), "holds 1, and the messages have 3");
  assert.match(await imagesOf({ messages }), "holds 0, and the messages have 3");
  assert.match(await imagesOf({ messages, images: [..."abcd"] }), "the column images");
  assert.match(await imagesOf({ messages, images: ["a", null, "c"] }), "images[1] must be an image");
  const pair = { prompt: [user()], chosen: [ANSWER, user({ type: "image", image: "a" }), ANSWER], rejected: "no" };
  assert.match(await imagesOf(pair), "chosen[1].content[0] is an image");
});

test("a line for one turn has the images up to that turn", async () => {
  for (const tokenize of [false, true])
    assert.equal(await imagesOf(TWO_TURNS, { turns: "each", tokenize }), [["a.png"], TWO_TURNS.images]);
});

test("a cut keeps the images whose placeholders it keeps, and splits none", async () => {
  const [{ input_ids }] = (await convert(TWO_TURNS, { tokenize: true })).rows;
  const { added_tokens } = JSON.parse(readFileSync(join(MODEL, "tokenizer.json"), "utf8"));
  const [start, end] = ["<|vision_start|>", "<|vision_end|>"].map(
    (token) => added_tokens.find(({ content }) => content === token).id,
  );
  for (const maxLength of [input_ids.indexOf(start), input_ids.indexOf(end), input_ids.lastIndexOf(start)]) {
    const [opened, closed] = [start, end].map((id) => input_ids.slice(0, maxLength).filter((one) => one === id).length);
    const images = await imagesOf(TWO_TURNS, { tokenize: true, maxLength });
    if (opened > closed) assert.match(images, "whole placeholders");
    else assert.equal(images, [TWO_TURNS.images.slice(0, closed)]);
  }
});

test("images follow their results when those are put in the order of the calls", async () => {
  const source = TEMPLATE.replace(
    "<|end|>",
    "{% for call in m.tool_calls or [] %}{{ call.function | tojson }}{% endfor %}<|end|>",
  );
  const tool_calls = [..."ab"].map((id) => ({ id, type: "function", function: { name: `shot_${id}`, arguments: {} } }));
  const results = [..."ba"].map((id) => ({ role: "tool", tool_call_id: id, content: [PLACE] }));
  const row = { messages: [user(), { role: "assistant", tool_calls }, ...results, ANSWER], images: ["b.png", "a.png"] };
  assert.equal(await imagesOf(row, {}, source), [["a.png", "b.png"]]);
});

test("the bytes in a Parquet file become a data: URL", async () => {
  const columnData = [
    { name: "messages", data: [JSON.stringify([user(PLACE), ANSWER])] },
    { name: "image", data: [{ bytes: new Uint8Array(PNG), path: "a.png" }] },
  ];
  const schema = [
    { name: "schema", num_children: 2 },
    { name: "messages", type: "BYTE_ARRAY", converted_type: "UTF8" },
    { name: "image", num_children: 2 },
    { name: "bytes", type: "BYTE_ARRAY" },
    { name: "path", type: "BYTE_ARRAY", converted_type: "UTF8" },
  ].map((element) => ({ ...element, repetition_type: "OPTIONAL" }));
  const parquet = new Uint8Array(parquetWriteBuffer({ columnData, schema }));
  const { stdout, stderr } = await folderWith({ "t.jinja": TEMPLATE, "in.parquet": parquet }).run(["in.parquet"]);
  assert.equal(rowsIn(stdout)[0]?.images, [PNG_URL], stderr);
});

test.run();
