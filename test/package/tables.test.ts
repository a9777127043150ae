// The manual's tables of flags and options.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { createProgram } from "../../cli/program.ts";
import { optionRows } from "../../scripts/manual/options.ts";
import { manualPages, withTables } from "../../scripts/manual/tables.ts";
import { folderWith } from "../support/hub.ts";
import { root } from "../support/needs.ts";

/** The formatter aligns the columns. */
const unpadded = (text) => text.replace(/ +/g, " ").replace(/-{3,}/g, "---");

test("the tables are in step with their declarations", () => {
  for (const page of manualPages()) {
    const text = readFileSync(page, "utf8");
    assert.fixture(unpadded(text), unpadded(withTables(text)), `${page} is out of date: npm run manual`);
  }
});

test("every command has a table, and every flag a row", () => {
  const page = readFileSync(join(root, "docs/reference/cli.md"), "utf8");
  for (const command of createProgram().commands) {
    assert.match(page, `<!-- flags: ${command.name()} -->`);
    for (const { long } of command.options) assert.match(page, new RegExp(`^\\| \`(-\\w, )?${long}[ \`]`, "m"));
  }
});

test("a field's row has its whole type and comment, and one with no comment is refused", () => {
  const source = `export interface Good extends Other {
  /** One. */
  first?: "a" | "b";
  /**
   * Two
   * lines.
   */
  second: {
    /** Inner. */
    inner: number;
  };
  /** A method. */
  third?(text: string): void;
}

export interface Bare {
  first?: number;
}
`;
  const file = pathToFileURL(join(folderWith({ "options.ts": source }), "options.ts"));
  assert.equal(optionRows(file, "Good"), [
    ["`first`", '`"a" | "b"`', "One."],
    ["`second`", "`{ inner: number; }`", "Two lines."],
    ["`third`", "`(text: string) => void`", "A method."],
  ]);
  assert.throws(() => optionRows(file, "Bare"), /Bare.first needs a doc comment/);
});

test.run();
