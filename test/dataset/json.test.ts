import fc from "fast-check";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { LineWriter } from "../../dataset/line-writer.ts";
import { stringifyJson } from "../../runtime/json/dump.ts";
import { parseJson } from "../../runtime/json/parse.ts";

const NUMBERS = ["0", "-0", "7", "1.0", "-0.0", "2.5", "1e2", "1E+2", "25e-1", "1e400", "1e-400", "9007199254740993"];
const STRINGS = ['"a"', '"0"', '"12"', '"01"', '"\\u0031"', '"__proto__"', '"toString"', '"x: 1.0"', '"[2e"'];

const blank = fc.constantFrom("", " ", "\r\n\t");
const { value: documents } = fc.letrec((tie) => {
  const pair = fc.tuple(fc.constantFrom(...STRINGS), tie("value")).map((parts) => parts.join(":"));
  const bare = fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(...NUMBERS, ...STRINGS, "null", "true"),
    fc.array(tie("value"), { maxLength: 3 }).map((items) => `[${items}]`),
    fc.array(pair, { maxLength: 3 }).map((pairs) => `{${pairs}}`),
  );
  return { value: fc.tuple(blank, bare, blank).map((parts) => parts.join("")) };
});

test("parseJson's shortcut through JSON.parse loses nothing", () => {
  const exact = '[1.0, {"b": 1, "2": 9007199254740993, "__proto__": -0.0}]';
  assert.is(stringifyJson(parseJson(exact)), exact);
  // JSON.parse refuses a byte-order mark, which leaves the text to our own reader.
  const agrees = (text) => assert.is(stringifyJson(parseJson(text)), stringifyJson(parseJson(`\ufeff${text}`)));
  fc.assert(fc.property(documents, agrees), { seed: 1, numRuns: 5000 });
});

test("a LineWriter writes strings as JSON.stringify does", () => {
  const writer = new LineWriter();
  const unit = fc.oneof(fc.constantFrom(...'"\\\n\0\x1f !#[]\x7f¢Ü😀'), fc.string({ unit: "binary", maxLength: 2 }));
  const agrees = (texts) => {
    for (const text of texts) writer.string(text);
    assert.is(Buffer.from(writer.take()).toString(), texts.map((text) => JSON.stringify(text)).join(""));
  };
  fc.assert(fc.property(fc.array(fc.string({ unit, maxLength: 40 })), agrees), { seed: 1, numRuns: 1000 });
});

test("a LineWriter writes integers as JSON.stringify does", () => {
  const writer = new LineWriter();
  const nearPower = fc.tuple(fc.nat(9), fc.integer({ min: -2, max: 2 })).map(([power, step]) => 10 ** power + step);
  const integer = fc.oneof(nearPower, fc.nat(300_000), fc.constant(-100), fc.integer());
  const agrees = (lists) => {
    for (const list of lists) writer.integers(list);
    assert.is(Buffer.from(writer.take()).toString(), lists.map((list) => JSON.stringify(list)).join(""));
  };
  fc.assert(fc.property(fc.array(fc.array(integer)), agrees), { seed: 1, numRuns: 500 });
});

test.run();
