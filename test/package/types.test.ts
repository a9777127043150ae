// Users' programs in test/fixtures/types, checked by tsc against the built declarations.
import { cpSync, mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { runNode } from "../cli/chatc.ts";
import { folderWith } from "../support/hub.ts";
import { root } from "../support/needs.ts";

const programs = join(root, "test/fixtures/types");
const compilerOptions = { strict: true, module: "nodenext", target: "es2023", noEmit: true, skipLibCheck: true };
const cwd = folderWith({
  "package.json": '{ "type": "module" }',
  "tsconfig.json": JSON.stringify({ compilerOptions }),
});
cpSync(programs, cwd, { recursive: true });
mkdirSync(join(cwd, "node_modules"));
symlinkSync(root, join(cwd, "node_modules/chatc"), "junction");
for (const name of ["openai", "ai", "ai-7", "langchain", "@langchain", "zod"])
  symlinkSync(join(root, "node_modules", name), join(cwd, "node_modules", name), "junction");

test(`these type-check: ${readdirSync(programs).join(", ")}`, async () => {
  const { status, stdout } = await runNode([join(root, "node_modules/typescript/bin/tsc")], { cwd });
  assert.equal({ status, stdout }, { status: 0, stdout: "" });
});

test.run();
