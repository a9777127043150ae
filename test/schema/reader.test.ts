// The one reader of schemas, as the reply parser uses it.
import { test } from "uvu";
import * as assert from "uvu/assert";
import { Schema } from "../../chat/schema/schema.ts";
import { parseJson } from "../../runtime/json/parse.ts";
import { SCHEMAS } from "../support/schemas.ts";

const TEXT = { type: "string" };
const typesOf = (code, rest) => new Schema({ properties: { code }, ...rest }).at("code").types;

test("references are followed however they are written", () => {
  for (const [$ref, rest] of [
    ["#/$defs/Booking%20Code", { $defs: { "Booking Code": TEXT } }],
    ["#/$defs/a+b&c=100%", { $defs: { "a+b&c=100%": TEXT } }],
    ["#/$defs/%C3%A9~1~0", { $defs: { "é/~": TEXT } }],
    ["#/definitions/a", { definitions: { a: { $ref: "#/definitions/b" }, b: TEXT } }],
    ["#/$defs/a/properties/pin", { $defs: { a: { properties: { pin: { $ref: "#/$defs/b" } } }, b: TEXT } }],
    ["#/$defs/a/anyOf/1", { $defs: { a: { anyOf: [{ type: "number" }, TEXT] } } }],
    ["#/$defs/7", { $defs: parseJson('{"9": {}, "7": {"type": "string"}}') }],
    ["#/$defs/a", { $defs: { a: { anyOf: [{ $ref: "#/$defs/a" }, TEXT] } } }],
  ])
    assert.equal(typesOf({ $ref }, rest), ["string"], $ref);
});

test("a reference to the root is followed at any depth", () => {
  const leg = new Schema(SCHEMAS["zod/recursive"]).at("branches").at("item").at("branches").at("item");
  assert.ok(leg.at("leg_name").isText);
});

test("an odd schema says nothing of a type", () => {
  for (const odd of [true, null, 7, "string", [], { type: 7 }, { $ref: 7 }, { $ref: "#/constructor" }, { anyOf: 7 }])
    assert.equal(typesOf(odd, {}), []);
});

test("references that double at each step are each read once", () => {
  const step = (n) => ({ $ref: `#/$defs/${n + 1}` });
  const $defs = [...Array.from({ length: 5000 }, (_, n) => ({ anyOf: [step(n), step(n)] })), TEXT];
  assert.equal(typesOf(step(-1), { $defs }), ["string"]);
});

test.run();
