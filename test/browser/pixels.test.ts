import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { browserTest, launch } from "../support/browser.ts";
import { root } from "../support/needs.ts";

const read = (name) => readFileSync(join(root, "test/fixtures/images", name));
const { files } = JSON.parse(read("recorded.json"));
const digest = (data) => createHash("sha256").update(data).digest("hex").slice(0, 16);

/** A browser converts inks in its own way, and scales 16-bit grey where PIL clips it. */
const KNOWN_TO_DIFFER = ["cmyk.jpg", "deep-grey.png"];

const ENTRY = `
import { readPicture } from "./picture.ts";
import { bitmapOf } from "./pixels.ts";
globalThis.coloursOf = (bytes) => bitmapOf(readPicture(Uint8Array.from(bytes), "photo")).then(
  ({ data }) => [...data].flatMap((pixel) => [pixel & 255, (pixel >> 8) & 255, (pixel >> 16) & 255]),
  (error) => error.message,
);`;

const browserDecoder = {
  name: "browser-decoder",
  setup: (bundler) =>
    bundler.onResolve({ filter: /^\.\/decode\.ts$/ }, ({ resolveDir }) => ({
      path: join(resolveDir, "decode.browser.ts"),
    })),
};

browserTest("a browser decodes images to the colours that transformers loads, and refuses one cut short", async () => {
  const { outputFiles } = await build({
    stdin: { contents: ENTRY, resolveDir: join(root, "inference/images") },
    bundle: true,
    write: false,
    plugins: [browserDecoder],
  });
  const browser = await launch();
  try {
    const page = await browser.newPage();
    await page.addScriptTag({ content: outputFiles[0].text });
    const coloursOf = (bytes) => page.evaluate((list) => globalThis.coloursOf(list), [...bytes]);
    const differing = [];
    for (const [name, { colours }] of Object.entries(files).filter(([name]) => name !== "large.png")) {
      if (digest(Uint8Array.from(await coloursOf(read(name)))) !== colours) differing.push(name);
    }
    for (const name of ["rgb.png", "rgb.jpg", "progressive.jpg", "lossy.webp", "lossless.webp"]) {
      if (!/^photo is a damaged/.test(await coloursOf(read(name).subarray(0, -60))))
        differing.push(`${name}, cut short`);
    }
    assert.equal(differing, KNOWN_TO_DIFFER);
  } finally {
    await browser.close();
  }
});

test.run();
