import fc from "fast-check";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { StopStrings } from "../../inference/tokenizer/stop-strings.ts";
import { TextStream } from "../../inference/tokenizer/text-stream.ts";

const streamed = (stream, items) => [...items.map((item) => stream.push(item)), stream.flush?.() ?? stream.end()];
const decodeBytes = (ids) => Buffer.from(ids).toString();

test("a character that spans tokens comes whole", () => {
  const pieces = streamed(new TextStream(decodeBytes, []), [...Buffer.from("é🌍a")]);
  assert.equal(pieces.filter(Boolean), ["é", "🌍", "a"]);
});

test("the pieces add up to the whole text, whatever the bytes", () => {
  const addsUp = (bytes) => assert.is(streamed(new TextStream(decodeBytes, []), bytes).join(""), decodeBytes(bytes));
  fc.assert(fc.property(fc.array(fc.nat(255), { maxLength: 30 }), addsUp), { seed: 1, numRuns: 500 });
});

test("spaces survive a decoder that drops the first one", () => {
  const decode = (ids) => ids.reduce((text, id) => text + ["", " one", " two"][id], "").trimStart();
  assert.is(streamed(new TextStream(decode, []), [1, 0, 2]).join(""), "one two");
  assert.is(streamed(new TextStream(decode, [1]), [2]).join(""), " two");
});

test("text is held only while it may start a stop string", () => {
  assert.equal(streamed(new StopStrings(["END"]), ["a E", "N", "T E"]), ["a ", "", "ENT ", "E"]);
  assert.equal(streamed(new StopStrings(["END", "D"]), ["a E", "ND b", "c"]), ["a ", "", "", ""]);
});

test("however the text is split, it ends before the stop string", () => {
  const word = fc.string({ unit: fc.constantFrom("a", "b", "🌍"), minLength: 1, maxLength: 4 });
  const cuts = (pieces, stop) => {
    assert.is(streamed(new StopStrings([stop]), pieces).join(""), pieces.join("").split(stop)[0]);
  };
  fc.assert(fc.property(fc.array(word), word, cuts), { seed: 1, numRuns: 500 });
});

test.run();
