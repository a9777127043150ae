// scripts/record_images.py has drawn these pictures and recorded what transformers makes of them.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { hashOf, readPicture } from "../../inference/images/picture.ts";
import { bitmapOf, pixelsOf } from "../../inference/images/pixels.ts";
import { layoutOf, readProcessor } from "../../inference/images/processor.ts";
import { root } from "../support/needs.ts";

const read = (name) => readFileSync(join(root, "test/fixtures/images", name));
const recorded = JSON.parse(read("recorded.json"));
const digest = (data) => createHash("sha256").update(data).digest("hex").slice(0, 16);
const coloursOf = ({ data }) =>
  new Uint8Array(data.buffer, data.byteOffset, data.byteLength).filter((_, at) => at % 4 < 3);

async function assertRefused(action, reason) {
  const error = await (async () => action())().then(
    () => assert.unreachable(`nothing was refused for ${reason}`),
    (thrown) => thrown,
  );
  assert.match(error.message, reason);
  assert.is(error.kind, "request");
}

function filesOf(configs, reads = []) {
  return {
    label: "model",
    list: () => Object.keys(configs),
    async read(name) {
      reads.push(name);
      return Buffer.from(typeof configs[name] === "string" ? configs[name] : JSON.stringify(configs[name]));
    },
  };
}

function settingsOf({ modelType, image, processor = {} }) {
  const configs = { "preprocessor_config.json": image, "processor_config.json": processor };
  return readProcessor(filesOf({ "config.json": { model_type: modelType }, ...configs }));
}

function pngOfSize(width, height) {
  const bytes = read("tiny.png");
  bytes.writeUInt32BE(width, 16);
  bytes.writeUInt32BE(height, 20);
  return bytes;
}

test("each kind of file has the size and colours that transformers loads", async () => {
  for (const [name, { width, height, colours }] of Object.entries(recorded.files)) {
    // The bytes start inside their buffer, as those of a request's body do.
    const picture = readPicture(Buffer.concat([Buffer.alloc(3), read(name)]).subarray(3), name);
    const bitmap = await bitmapOf(picture);
    assert.equal(
      [name, picture.width, picture.height, bitmap.width, bitmap.height, digest(coloursOf(bitmap))],
      [name, width, height, width, height, colours],
    );
  }
});

for (const [title, entry] of Object.entries(recorded.processors)) {
  test(`${title} gives transformers' pixel values, bit for bit, and its tokens`, async () => {
    const settings = await settingsOf(entry);
    for (const [name, expected] of Object.entries(entry.pictures)) {
      const picture = readPicture(read(name), name);
      const { values, ...rest } = await pixelsOf(settings, picture);
      const text = digest(layoutOf(settings, picture).text);
      assert.equal({ name, ...rest, values: digest(values), text }, { name, ...expected });
    }
  });
}

test("images of many sizes get transformers' tiles and grids", async () => {
  const smol = await settingsOf(recorded.processors.smolvlm);
  const qwen = await settingsOf(recorded.processors.qwen3_vl);
  const found = recorded.sizes.map(([width, height]) => {
    const [, rows, columns] = [...layoutOf(smol, { width, height }).text.matchAll(/<row_(\d+)_col_(\d+)>/g)].at(-1);
    return [width, height, Number(rows), Number(columns), ...layoutOf(qwen, { width, height }).grid];
  });
  assert.equal(found, recorded.sizes);
});

test("settings nested in processor_config.json come before preprocessor_config.json", async () => {
  const { image, processor } = recorded.processors.smolvlm;
  const nested = await settingsOf({
    modelType: "idefics3",
    image: {},
    processor: { ...processor, image_processor: image },
  });
  assert.equal(nested, await settingsOf(recorded.processors.smolvlm));
});

test("another model has no processor, and none of its processor's files is read", async () => {
  const reads = [];
  assert.equal(await readProcessor(filesOf({ "config.json": { model_type: "gemma3" } }, reads)), undefined);
  assert.equal(reads, []);
  const other = filesOf({ "config.json": { model_type: "llava" }, "preprocessor_config.json": "{" }, reads);
  assert.equal(await readProcessor(other), undefined);
  assert.equal(reads, ["config.json"]);
});

test("settings that can't be used let the model load, and refuse an image by name", async () => {
  const picture = readPicture(read("rgb.png"), "photo");
  for (const [image, reason] of [
    [{ do_pan_and_scan: true }, /^photo .*do_pan_and_scan true/],
    [{ resample: 0 }, /^photo .*resample 0/],
    [{ do_resize: false }, /^photo .*do_resize false/],
    [{ image_mean: [1] }, /^photo .*image_mean must be/],
    ["{", /^photo .*preprocessor_config\.json/],
  ]) {
    const settings = await settingsOf({ modelType: "gemma3", image });
    await assertRefused(() => layoutOf(settings, picture), reason);
    await assertRefused(() => pixelsOf(settings, picture), reason);
  }
});

test("a data URL gives its bytes, whatever type it claims and however its lines are broken", () => {
  const bytes = read("rgb.jpg");
  const base64 = bytes.toString("base64");
  const urlSafe = bytes.toString("base64url");
  for (const data of [base64, base64.replace(/.{76}/g, "$&\r\n"), encodeURIComponent(base64), urlSafe]) {
    const picture = readPicture(`data:image/png;base64,${data}`, "photo");
    assert.equal(hashOf(picture.bytes), createHash("sha256").update(bytes).digest("hex"));
  }
});

test("what is no usable image is refused from its header", async () => {
  for (const [file, reason] of [
    ["photo.png", /^photo must hold the image itself/],
    ["data:image/png;base64,***", /^photo is not valid base64/],
    [new Uint8Array(), /^photo is empty/],
    [Buffer.from("GIF89a\x01\0\x01\0\0\0\0"), /^photo is not a PNG, JPEG or WebP/],
    [Buffer.from('<svg width="1" height="1"/>'), /^photo is not a PNG, JPEG or WebP/],
    [read("rgb.png").subarray(0, 18), /^photo is a damaged/],
    [read("rgb.jpg").subarray(0, 40), /^photo is a damaged/],
    [pngOfSize(5, 0), /^photo is a damaged/],
    [pngOfSize(8193, 8192), /^photo has 8193×8192 pixels, and the limit/],
    [pngOfSize(1, 65_536), /^photo has 1×65536 pixels, and the limit/],
  ]) {
    await assertRefused(() => readPicture(file, "photo"), reason);
  }
  assert.equal(readPicture(pngOfSize(8192, 8192), "photo").width, 8192);
  const qwen = await settingsOf(recorded.processors.qwen3_vl);
  await assertRefused(() => layoutOf(qwen, readPicture(pngOfSize(201, 1), "photo")), /^photo .* 200 times/);
});

test("a file that is cut short is an error", async () => {
  for (const name of ["rgb.png", "rgb.jpg", "progressive.jpg", "cmyk.jpg", "lossy.webp", "lossless.webp"]) {
    const bytes = read(name);
    const picture = readPicture(bytes.subarray(0, bytes.length - 60), "photo");
    await assertRefused(() => bitmapOf(picture), /^photo is a damaged image file/);
  }
});

test.run();
