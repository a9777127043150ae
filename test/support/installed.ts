// Projects outside the checkout with the packed package installed. It is packed and installed once for a run of the suite.
import { spawnSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readFileSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import * as assert from "uvu/assert";
import { installTarball, outsideNpm } from "../../bench/weights.ts";
import { folderWith } from "./hub.ts";
import { root, testIf } from "./needs.ts";

export const NPM_INSTALL = ["npm", "install", "--prefer-offline", "--no-audit", "--no-fund"];
const PATIENCE_MS = 240_000;
const shared = process.env.CHATC_TEST_CACHE ?? folderWith({});

export const installTest = (name, body) =>
  testIf(process.env.CHATC_NO_SKIP, "the npm registry, which only a run with CHATC_NO_SKIP uses")(name, body);

/** The test file that asks first fills the folder. The others wait for it, and share its failure. */
export async function madeOnce(name, fill) {
  const [folder, draft, failure] = ["", ".draft", ".failure"].map((ending) => join(shared, name + ending));
  // With `recursive`, this gives undefined if the folder was there already.
  if (mkdirSync(`${folder}.claim`, { recursive: true })) {
    try {
      mkdirSync(draft);
      writeFileSync(join(draft, "package.json"), '{ "private": true }');
      await fill(draft);
      renameSync(draft, folder);
    } catch (error) {
      writeFileSync(failure, String(error));
    }
  }
  for (const began = Date.now(); !existsSync(folder); await sleep(100)) {
    if (existsSync(failure)) throw new Error(readFileSync(failure, "utf8"));
    if (Date.now() - began > PATIENCE_MS) throw new Error(`The test file that was making ${folder} never finished`);
  }
  return folder;
}

/** Gives `project` these packages of the checkout, such as onnxruntime-node, which is slow to unpack again. */
export function linkPackages(project, names) {
  for (const name of names) {
    const link = join(project, "node_modules", name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(join(root, "node_modules", name), link, "junction");
  }
}

export const sharedInstall = () => madeOnce("installed", installTarball);

/** A new folder with `files`, what `npm install chatc` gives, and the `linked` packages. Its package.json is of type "module". */
export async function installedProject(files = {}, linked = []) {
  const installed = await sharedInstall();
  const project = folderWith({ "package.json": '{ "private": true, "type": "module" }', ...files });
  cpSync(join(installed, "node_modules"), join(project, "node_modules"), { recursive: true, verbatimSymlinks: true });
  linkPackages(project, linked);
  return project;
}

export const binIn = (project) => join(project, "node_modules/.bin/chatc");

/** Runs a program as a user would in that folder, with a cache of its own. */
export const runIn = (cwd, command, ...args) =>
  spawnSync(command, args, {
    cwd,
    env: { ...outsideNpm(), CHATC_CACHE: join(cwd, "cache") },
    encoding: "utf8",
    input: "Hi\n",
    timeout: PATIENCE_MS,
  });

/** What a program prints. It must succeed. */
export function outputIn(cwd, ...command) {
  const { status, stdout, stderr } = runIn(cwd, ...command);
  assert.is(status, 0, `${command.join(" ")}\n${stdout}${stderr}`);
  return stdout;
}

/** Bun, webpack and TypeScript 5. As devDependencies, they would slow every `npm ci` and every install from git. */
export const otherTools = () =>
  madeOnce("other-tools", (folder) =>
    outputIn(folder, ...NPM_INSTALL, "--ignore-scripts", "bun@1", "webpack@5", "typescript@5"),
  );

/** Calls `make` when its result is first wanted, so that a skipped test costs nothing. */
export function lazily(make) {
  let made: unknown;
  return () => {
    made ??= make();
    return made;
  };
}
