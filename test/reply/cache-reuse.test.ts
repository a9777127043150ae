// An agent's next prompt starts with its last one, so the engine computes only what is new.
import { test } from "uvu";
import * as assert from "uvu/assert";
import { compile } from "../../chat/index.ts";
import { promptAfterReminder, reminderFaults } from "./reminders.ts";

const TURNS =
  "{% for m in messages if m.role != 'system' %}<|{{ m.role }}|>{{ m.reasoning_content if KEEPS }}{{ m.content }}" +
  "{% for call in m.tool_calls or [] %}{{ call.function | tojson }}{% endfor %}<|end|>{% endfor %}<|assistant|>";
const HOISTS = "{{ tools | tojson }}{% for m in messages if m.role == 'system' %}{{ m.content }}{% endfor %}";
const afterResult = (source) => promptAfterReminder(compile(source));

test("a reminder that the template would move to the top becomes a user's turn", () => {
  const source = HOISTS + TURNS.replace("KEEPS", "true");
  assert.equal(reminderFaults(compile(source)), []);
  assert.match(afterResult(source), "<|end|><|user|>Reminder<|end|>");
});

test("where a user's turn would drop the reasoning so far, a reminder joins the result", () => {
  const source =
    HOISTS + TURNS.replace("KEEPS", "'user' not in messages[messages.index(m):] | map(attribute='role') | list");
  assert.equal(reminderFaults(compile(source)), []);
  assert.match(afterResult(source), "of the file. \n\nReminder<|end|>");
});

test.run();
