// The direction of imports, as docs/internals/architecture.md states it.
import { readdirSync, readFileSync } from "node:fs";
import { join, posix } from "node:path";
import { build } from "esbuild";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { root } from "../support/needs.ts";

const LAYERS = [
  "runtime",
  "compiler",
  "chat",
  "workers",
  "sources",
  "inference",
  "dataset",
  "authoring",
  "server",
  "integrations",
  "playground",
  "cli",
];
/** The order inside these two. Their only other file is index.ts. */
const INNER = {
  chat: ["schema", "model", "probe", "trace", "plan", "adapt", "reply", "formats"],
  inference: "options onnx weights images tokenizer architectures sampling engine endpoint model".split(" "),
};
/** The entry point for browsers takes its types from the one for Node. */
const ENTRY_POINTS = { chat: ["index.ts"], inference: ["index.ts", "browser"] };
const IMPORT = /(?:^|\s)from "([^"]+)";$|^import "([^"]+)";$|\bimport\("([^"]+)"\)/gm;

/** Each import of the product's sources, types included, as [file, package or file]. */
const imports = LAYERS.flatMap((layer) =>
  readdirSync(join(root, layer), { recursive: true })
    .filter((name) => /(?<!\.d)\.(tsx?|mjs)$/.test(name))
    .map((name) => `${layer}/${name.replaceAll("\\", "/")}`)
    .flatMap((file) =>
      [...readFileSync(join(root, file), "utf8").matchAll(IMPORT)].map((match) => {
        const target = match[1] ?? match[2] ?? match[3];
        return [file, target.startsWith(".") ? `./${posix.join(posix.dirname(file), target)}` : target];
      }),
    ),
);
const layerOf = (path) => LAYERS.indexOf(path.replace("./", "").split("/")[0]);
const breaking = (isWrong) => imports.filter(([file, target]) => isWrong(file, target)).map((pair) => pair.join(" → "));

test("a folder imports only from those before it", () => {
  assert.ok(imports.length > 500);
  const local = (target) => target.startsWith("./") && target !== "./package.json";
  assert.equal(
    breaking((file, target) => local(target) && (layerOf(target) < 0 || layerOf(target) > layerOf(file))),
    [],
  );
});

for (const [layer, folders] of Object.entries(INNER)) {
  const order = [...folders, ...ENTRY_POINTS[layer]];
  const placeOf = (path) => order.indexOf(path.replace("./", "").split("/")[1]);

  test(`${layer}/ holds its folders and an index, and each imports only from those before it`, () => {
    const names = readdirSync(join(root, layer)).filter((name) => !name.startsWith("."));
    assert.equal(names.sort(), order.toSorted());
    const isInside = (file, target) => file.startsWith(`${layer}/`) && target.startsWith(`./${layer}/`);
    assert.equal(
      breaking((file, target) => isInside(file, target) && placeOf(target) > placeOf(file)),
      [],
    );
  });
}

test("the runtime imports no package, and only the parser imports Chevrotain", () => {
  assert.equal(
    breaking(
      (file, target) =>
        (file.startsWith("runtime/") && !target.startsWith("./")) ||
        (target === "chevrotain" && !file.startsWith("compiler/syntax/")),
    ),
    [],
  );
});

test("the main entry point needs nothing from Node", async () => {
  const options = { bundle: true, write: false, platform: "browser", format: "esm", logLevel: "silent" };
  const { errors } = await build({ ...options, entryPoints: [join(root, "chat/index.ts")] });
  assert.equal(errors, []);
});

test("every dependency is imported", () => {
  const { dependencies } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  const isUsed = (name) => imports.some(([, target]) => target === name || target.startsWith(`${name}/`));
  assert.equal(
    Object.keys(dependencies).filter((name) => !isUsed(name)),
    [],
  );
});

test.run();
