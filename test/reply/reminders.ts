// An agent's run with reminders in it: whether each stays in its place, and each prompt starts with the last one.
import { adapt } from "../../chat/index.ts";
import { attempt } from "../../runtime/attempt.ts";
import { commonLength } from "../../runtime/common-length.ts";

/** 2,000 tokens, at four characters each. */
const LONG = 8000;
/** To save time, only the steps just past that length, where a change weighs most, and the last ones. */
const RENDERED = [11, 12, 13, 19, 20];
const parameters = { type: "object", properties: { path: { type: "string", description: "Its path" } }, required: [] };
const tools = [{ type: "function", function: { name: "read", description: "Reads a file", parameters } }];
const system = (content) => ({ role: "system", content });
const user = (content) => ({ role: "user", content });
const START = [system("You work on code. ".repeat(60)), user("Fix the bug.")];

const calls = (...steps) => ({
  role: "assistant",
  content: "",
  reasoning_content: `Thought ${steps[0]}. ${"Let me see. ".repeat(10)}`,
  tool_calls: steps.map((step) => ({
    id: `toolu_${step}`,
    function: { name: "read", arguments: { path: `${step}` } },
  })),
});
const result = (step) => ({
  role: "tool",
  tool_call_id: `toolu_${step}`,
  content: `Result ${step}. ${"A line of the file. ".repeat(18)}`,
});

function promptOf(template, messages, offered = tools) {
  const request = { messages, tools: offered, add_generation_prompt: true, enable_thinking: true };
  return template.apply(adapt(template, request));
}

const isInOrder = (prompt, texts) => new RegExp(texts.join("[^]*")).test(prompt);

/** What goes wrong in 20 steps, of which every `period`th ends in a reminder. */
function faultsOfRun(template, period) {
  const messages = [...START];
  const faults = new Set();
  let prompt = "";
  for (let step = 1; step <= 20; step++) {
    messages.push(calls(step), result(step), ...(step % period ? [] : [system(`Reminder ${step}.`)]));
    if (!RENDERED.includes(step)) continue;
    const before = RENDERED.includes(step - 1) ? prompt : "";
    prompt = promptOf(template, messages);
    if (before.length > LONG && commonLength(before, prompt) < 0.9 * before.length) faults.add("reuse");
  }
  if (prompt.length < LONG) faults.add("short");
  if (!isInOrder(prompt, ["Result 3. ", "Reminder 3", "Result 4. "])) faults.add("order");
  const plain = promptOf(template, [
    ...START,
    ...messages.filter(({ role }) => role === "assistant" || role === "tool"),
  ]);
  if (plain.includes("Thought 3.") && !prompt.includes("Thought 3.")) faults.add("reasoning");
  return [...faults].map((fault) => `${fault} with a period of ${period}`);
}

export function reminderFaults(template) {
  const faults = [];
  const late = [...START, { role: "assistant", content: "Done" }, system("Reminder"), user("Next")];
  const plain = attempt(() => promptOf(template, late, []));
  if (typeof plain === "string" && !isInOrder(plain, ["Done", "Reminder"])) faults.push("late message");
  if (attempt(() => promptOf(template, [...START, calls(1), result(1)])) instanceof Error) return faults;
  const between = promptOf(template, [...START, calls(1, 2), result(1), system("Reminder"), result(2)]);
  if (!isInOrder(between, ["Result 1", "Reminder", "Result 2"])) faults.push("between results");
  return [...faults, ...faultsOfRun(template, 1), ...faultsOfRun(template, 3)];
}

export const promptAfterReminder = (template) =>
  promptOf(template, [...START, calls(1), result(1), system("Reminder")]);
