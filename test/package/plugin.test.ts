import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import * as esbuild from "esbuild";
import { test } from "uvu";
import * as assert from "uvu/assert";
import * as vite from "vite";
import { esbuildPlugin, vitePlugin } from "../../integrations/plugin.ts";
import { failureOf, folderWith } from "../support/hub.ts";

const project = (source) =>
  folderWith({
    "chat.jinja": source,
    "main.js": 'export { default } from "./chat.jinja";',
    "filters.mjs": "export const filters = { shout: (text) => text.toUpperCase() };",
  });

const BUNDLERS = {
  esbuild: (folder, options) =>
    esbuild.build({
      entryPoints: [join(folder, "main.js")],
      outfile: join(folder, "out/main.mjs"),
      bundle: true,
      format: "esm",
      logLevel: "silent",
      plugins: [esbuildPlugin(options)],
    }),
  vite: (folder, options) =>
    vite.build({
      root: folder,
      logLevel: "silent",
      build: { outDir: "out", lib: { entry: "main.js", formats: ["es"], fileName: () => "main.mjs" } },
      plugins: [vitePlugin(options)],
    }),
};

for (const [name, build] of Object.entries(BUNDLERS)) {
  test(`${name} imports a .jinja file, as Windows saves it too`, async () => {
    const folder = project(
      "\ufeff{{ bos_token }}{% for m in messages %}\r\n{{ m.content | shout }}\r\n{% endfor %}\r\n",
    );
    await build(folder, { specialTokens: { bos_token: "<s>" }, extensions: join(folder, "filters.mjs") });
    const output = join(folder, "out/main.mjs");
    const { default: template } = await import(pathToFileURL(output).href);
    assert.is(template.apply({ messages: [{ role: "user", content: "hi" }] }), "<s>HI\n");
    assert.not.match(readFileSync(output, "utf8"), /\bimport\b.*from/);
  });

  test(`${name} reports a syntax error at its place`, async () => {
    assert.match(await failureOf(build(project("\n{{ x | trimm }}"))), /chat\.jinja:2:8: No filter is named "trimm"/);
  });
}

test("Vite's server compiles a template again after an edit, and leaves ?raw alone", async () => {
  const root = project("one");
  const server = await vite.createServer({
    root,
    logLevel: "silent",
    server: { middlewareMode: true, ws: false, watch: null },
    plugins: [vitePlugin()],
  });
  const load = async (path) => (await server.ssrLoadModule(path)).default;
  assert.is((await load("/main.js")).render(), "one");
  writeFileSync(join(root, "chat.jinja"), "{{ 1 + 1 }}");
  server.moduleGraph.onFileChange(join(root, "chat.jinja"));
  assert.is((await load("/chat.jinja")).render(), "2");
  assert.is(await load("/chat.jinja?raw"), "{{ 1 + 1 }}");
  await server.close();
});

test.run();
