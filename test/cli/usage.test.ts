import { test } from "uvu";
import * as assert from "uvu/assert";
import metadata from "../../package.json" with { type: "json" };
import { chatc, printed } from "./chatc.ts";

test("help and the version go to standard output", async () => {
  assert.equal(await chatc(["--version"]), printed(`${metadata.version}\n`));
  const { status, stdout } = await chatc(["--help"]);
  assert.is(status, 0);
  assert.match(stdout, /compile.*render.*generate/s);
});

test("bad usage exits 2 and says what is wrong", async () => {
  const cases: [string, RegExp][] = [
    ["", /Usage: chatc/],
    ["rendr", /Did you mean render/],
    ["render", /missing required argument 'source'/],
    ["render t.jinja --now 2025-02-30", /must be a date/],
    ["render t.jinja --now 01/02/2025", /must be a date/],
    ["render t.jinja --special-tokens <s>", /must be NAME=VALUE/],
    ["render t.jinja --limits speed=1", /must be one of sourceLength/],
    ["compile t.jinja -o t.jinja", /must end in .js or .mjs/],
    ["generate model two words", /too many arguments/],
    ["generate model hi --temperature -1", /must be a number, 0 or more/],
    ["generate model hi --max-new-tokens 1.5", /must be a whole number/],
  ];
  for (const [line, expected] of cases) {
    const { status, stdout, stderr } = await chatc(line.split(" ").filter(Boolean));
    assert.equal([status, stdout], [2, ""], line);
    assert.match(stderr, expected);
  }
});

test.run();
