import { test } from "uvu";
import * as assert from "uvu/assert";
import { check } from "../../authoring/check/index.ts";
import { loadTokenizer } from "../../inference/index.ts";
import { fixture } from "../inference/support.ts";

const tokenizer = await loadTokenizer(fixture("smollm2"));

function adviceFor(end) {
  const source = `{% for m in messages %}<|turn|>{{ m.role }}\n{{ m.content }}${end}{% endfor %}`;
  return check(source, { tokenizer }).findings.find(({ rule }) => rule === "end-token").message;
}

test("eos_token_id is advised only for an end token that has an id", () => {
  assert.match(adviceFor("<|pad|>"), "Add it to eos_token_id");
  assert.match(adviceFor("<|ned|>"), "end tokens are <|end|>. End the turn with one of those");
});

test.run();
