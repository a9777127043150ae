// A tool and a format whose schemas are bounded, so that any model's reply ends, and the checks of such a reply.
import Ajv from "ajv";
import * as assert from "uvu/assert";

export const SCHEMA = {
  type: "object",
  properties: {
    city: { type: "string", minLength: 1, maxLength: 12 },
    days: { type: "integer", minimum: 1, maximum: 14 },
    unit: { enum: ["celsius", "fahrenheit"] },
    alerts: { type: "array", items: { type: "boolean" }, maxItems: 2 },
  },
  required: ["city", "days"],
  additionalProperties: false,
};
export const FORMAT = { type: "json_schema", json_schema: { name: "trip", schema: SCHEMA, strict: true } };
export const TOOL = {
  type: "function",
  function: { name: "forecast", description: "Gives a forecast", parameters: SCHEMA, strict: true },
};
export const NAMED = { type: "function", function: { name: "forecast" } };
export const messages = [{ role: "user", content: "What will the weather be in Oslo for 3 days?" }];

const fits = new Ajv().compile(SCHEMA);

export function assertIsCall({ message, finishReason }, label = "") {
  const shown = `${label} ${JSON.stringify(message)}`;
  assert.equal([finishReason, message.content, message.tool_calls?.length], ["tool_calls", "", 1], shown);
  const [{ function: called }] = message.tool_calls;
  assert.ok(called.name === "forecast" && fits(called.arguments), shown);
}

export function assertIsJson({ message, finishReason }, label = "") {
  const shown = `${label} ${JSON.stringify(message)}`;
  assert.is(finishReason, "stop", shown);
  assert.not.throws(() => JSON.parse(message.content), undefined, shown);
  assert.ok(fits(JSON.parse(message.content)), shown);
}
