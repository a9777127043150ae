import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { loadTokenizer } from "../../inference/index.ts";
import { loadTemplate, ModelError } from "../../sources/index.ts";
import { openFiles } from "../../sources/open.ts";
import { folderWith, withHub } from "../support/hub.ts";

const codeOf = (promise) =>
  promise.then(
    () => "(no error)",
    (error) => (error instanceof ModelError ? error.code : error),
  );
const template = { "chat_template.jinja": "a" };

for (const [what, load, files, path, code] of [
  ["a missing file", loadTemplate, {}, "a.jinja", "not-found"],
  ["a folder with no template", loadTemplate, {}, "", "not-found"],
  ["a config that is cut short", loadTemplate, { "tokenizer_config.json": '{"a": ' }, "", "corrupt"],
  ["a template in UTF-16", loadTemplate, { "a.jinja": Buffer.from("\ufeffa", "utf16le") }, "a.jinja", "corrupt"],
  ["a damaged GGUF file", loadTemplate, { "a.gguf": "GGUF" }, "a.gguf", "corrupt"],
  ["a folder with no tokenizer", loadTokenizer, template, "", "not-found"],
  ["a tokenizer with no model", loadTokenizer, { ...template, "tokenizer.json": "{}" }, "", "corrupt"],
  ["a template given as a tokenizer", loadTokenizer, template, "chat_template.jinja", "unsupported"],
]) {
  test(`${what} is a ModelError with the code ${code}`, async () => {
    assert.is(await codeOf(load(join(folderWith(files), path))), code);
  });
}

test("a model that the Hub lacks is told apart from a Hub that can't be reached", async () => {
  await withHub(template, async (hub) => {
    assert.is(await codeOf(loadTemplate(hub.id, { revision: "v9" })), "not-found");
    hub.stop();
    assert.is(await codeOf(loadTemplate(hub.id)), "download");
  });
});

test("a folder and the Hub give the same bytes for a range, also past the end", () => {
  const model = { "a.bin": "0123456789" };
  return withHub(model, async (hub) => {
    for (const source of [folderWith(model), hub.id]) {
      const files = await openFiles(source);
      const read = async (range) => Buffer.from(await files.read("a.bin", range)).toString();
      assert.equal(files.list(), ["a.bin"]);
      assert.equal(
        [await read([2, 5]), await read([8, 20]), await read([10, 20]), await read()],
        ["234", "89", "", "0123456789"],
      );
    }
  });
});

test.run();
