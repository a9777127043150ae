// The built library and compiled modules in Chromium, under a policy that forbids eval.
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { bundle } from "../../compiler/bundle/bundle.ts";
import { OWN_CASES, readCorpus } from "../../conformance/corpus.ts";
import { agrees } from "../../conformance/outcome.ts";
import { stringifyJson } from "../../runtime/json/dump.ts";
import { browserTest, launch } from "../support/browser.ts";
import { corpus, root } from "../support/needs.ts";

const PAGE_SCRIPT = `
import { compile, parseJson, parseReply, trace } from "/dist/index.js";

function failure(error) {
  return { error: error.kind ?? "crash", message: error.message };
}
async function outcomes(load, inputs) {
  const now = new Date(2025, 2, 7, 9, 5, 3);
  const run = (template, { request, variables }) =>
    request ? template.apply(request, { now }) : template.render(variables, { now });
  const template = await load().catch((error) => error);
  return parseJson(inputs).map((input) => {
    try {
      return template instanceof Error ? failure(template) : { text: run(template, input) };
    } catch (error) {
      return failure(error);
    }
  });
}
const result = { suites: [] };
try {
  new Function("");
} catch (error) {
  result.eval = error.name;
}
for (const { source, specialTokens, inputs, module } of await (await fetch("/suites.json")).json()) {
  result.suites.push([
    await outcomes(async () => compile(source, { specialTokens }), inputs),
    ...(module ? [await outcomes(async () => (await import(module)).default, inputs)] : []),
  ]);
}
const small = compile("{% for m in messages %}{{ m.content }}<|end|>{% endfor %}");
result.spans = trace(small, { messages: [{ role: "user", content: "Hi" }] }).spans;
result.reply = parseReply(small, "Yes<|end|>").content;
window.result = JSON.stringify(result);`;

async function filesFor(suites) {
  const files = new Map([
    ["/", '<!doctype html><script type="module" src="/page.js"></script>'],
    ["/page.js", PAGE_SCRIPT],
  ]);
  const listed = [];
  for (const [index, { definition, cases }] of suites.entries()) {
    const compiles = cases[0].expected.error !== "syntax";
    const built = compiles && (await bundle(definition, { minify: index % 2 === 0 }).catch(() => undefined));
    if (built) files.set(`/${index}.js`, built.code);
    const inputs = stringifyJson(cases.map(({ input: { request, variables } }) => ({ request, variables })));
    listed.push({ ...definition, source: definition.sources[0].source, inputs, module: built && `/${index}.js` });
  }
  return files.set("/suites.json", JSON.stringify(listed));
}

async function runInBrowser(files) {
  const server = createServer(({ url }, response) => {
    const body = files.get(url) ?? (/^\/dist\/[\w/-]+\.js$/.test(url) ? readFileSync(join(root, url)) : undefined);
    response.writeHead(body === undefined ? 404 : 200, {
      "content-security-policy": "default-src 'self'",
      "content-type": `text/${url === "/" ? "html" : "javascript"}; charset=utf-8`,
    });
    response.end(body);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const browser = await launch();
  try {
    const page = await browser.newPage();
    const crash = once(page, "pageerror").then(([error]) => Promise.reject(error));
    await page.goto(`http://127.0.0.1:${server.address().port}/`);
    const read = async () => {
      for (let tenth = 0; tenth < 3000; tenth++) {
        const result = await page.evaluate("window.result");
        if (result) return JSON.parse(result);
        await page.waitForTimeout(100);
      }
      throw new Error("The page never finished");
    };
    return await Promise.race([read(), crash]);
  } finally {
    await browser.close();
    server.close();
  }
}

browserTest("compile and compiled modules match Python with no eval", async () => {
  // Every tenth of the corpus keeps this quick.
  const shared = existsSync(corpus) ? [...readCorpus(corpus)].filter((_, index) => index % 10 === 0) : [];
  const suites = [...readCorpus(OWN_CASES), ...shared];
  const result = await runInBrowser(await filesFor(suites));
  assert.is(result.eval, "EvalError");
  const misses = suites.flatMap(({ cases }, index) =>
    result.suites[index].flatMap((outcomes) => cases.filter(({ expected }, at) => !agrees(expected, outcomes[at]))),
  );
  assert.equal(
    misses.map(({ name }) => name),
    [],
  );
  assert.ok(result.suites.filter((backends) => backends.length === 2).length > suites.length * 0.8);
  assert.equal([result.spans, result.reply], [[{ start: 0, end: 2, path: ["messages", 0, "content"] }], "Yes"]);
});

test.run();
