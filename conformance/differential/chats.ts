// Cases for `apply`, which changes messages before a template sees them, and may cut the prompt after.
import { REASONING_NAMES } from "../../runtime/chat/messages.ts";
import { DATA, type Data } from "./data.ts";
import { forms } from "./forms.ts";
import type { Random } from "./random.ts";

const FIELD = `«content‖${REASONING_NAMES.join("‖")}»`;

export const CHAT_STATEMENTS: string[] = forms`
  {{ messages }} ¦ {{ messages|tojson }} ¦ {{ messages[-1].FIELD«‖|trim» }}. ¦ {{ messages[-1].FIELD[0].text }}.
  {% for m in messages %}{{ m|list }}{{ m.FIELD is «defined‖none» }}{{ m.get('FIELD', 0) }};{% endfor %}`.map((form) =>
  form.replaceAll("FIELD", FIELD),
);

const OTHER_KEYS = ["name", "tool_calls", "1", "__proto__"];

function fieldValue(random: Random): string {
  if (random.chance(0.25)) return "null";
  if (random.chance(0.15)) return DATA.other.make(random);
  const text = DATA.str.make(random);
  // Names that hold the same text are continued together.
  return random.pick([text, text, '"same "', `[{"text": ${text}, "image": null}]`]);
}

function message(random: Random): string {
  if (random.chance(0.02)) return random.pick(["null", '"text"', "1"]);
  const draw = (): string => random.pick(random.chance(0.8) ? ["content", ...REASONING_NAMES] : OTHER_KEYS);
  const keys = new Set(["role", ...random.several(1, 5, draw)]);
  return `{${[...keys].map((key) => `"${key}": ${key === "role" ? '"assistant"' : fieldValue(random)}`).join(", ")}}`;
}

export function chatRequest(random: Random): Data {
  const messages = `[${random.several(1, 3, () => message(random)).join(", ")}]`;
  if (random.chance(0.6)) return { messages };
  return { messages, continue_final_message: JSON.stringify(random.pick([true, ...REASONING_NAMES])) };
}
