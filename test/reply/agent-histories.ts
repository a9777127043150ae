// Seeded histories as agents send them, each with the texts that its prompt must hold.
import { Random } from "../../conformance/differential/random.ts";
import { SCHEMAS, toolWith } from "../support/schemas.ts";

const ODD_ENDINGS = [
  "",
  "",
  "",
  ' with "quotes" & a \\ too',
  "\n\nand a second paragraph",
  " zq1z AbZq7",
  " héllo 你好 🙂",
  " <b>bold</b>",
];

export function agentHistory(seed) {
  const random = new Random(seed, 0);
  let count = 0;
  const word = () => `W${++count}w`;
  /** Each chain's texts must come in its order. */
  const turns = [[], []];
  const [ofCalls, ofResults] = turns;
  const anywhere = [];
  /** A text with a word at each end, so that a cut shows. */
  const text = (...chains) => {
    const [first, last] = [word(), word()];
    for (const chain of chains) chain.push(first, last);
    return `${first} says${random.pick(ODD_ENDINGS)} ${last}`;
  };
  const content = (...chains) => (random.chance(0.25) ? [{ type: "text", text: text(...chains) }] : text(...chains));
  const messages = [];
  const instruct = () =>
    messages.push({ role: random.pick(["system", "system", "developer"]), content: content(anywhere) });

  function reasoned(message) {
    const form = random.pick(["none", "none", "reasoning_content", "reasoning", "part", "tags"]);
    if (form === "none") return message;
    if (form === "tags" && !Array.isArray(message.content))
      return { ...message, content: `<think>\n${text()}\n</think>\n\n${message.content ?? ""}` };
    if (form !== "part") return { ...message, [form === "tags" ? "thinking" : form]: text() };
    const parts =
      typeof message.content === "string" ? [{ type: "text", text: message.content }] : (message.content ?? []);
    return { ...message, content: [{ type: "thinking", thinking: text() }, ...parts] };
  }

  function round() {
    const preamble = random.chance(0.35) ? content(ofResults) : random.pick([null, ""]);
    const idOf = random.pick([(at) => `call_${at}`, () => "call_0", () => `toolu_${word()}`]);
    const calls = Array.from({ length: random.pick([1, 1, 2, 3]) }, (_, at) => {
      const [port, inner, number, answer] = [word(), word(), 70000 + ++count, word()];
      const values = { port, ...(random.chance(0.5) && { seats: number, stops: [{ name: inner, open: true }] }) };
      anywhere.push(...(values.seats ? [`${number}`, inner] : []));
      ofCalls.push(port);
      ofResults.push(answer);
      turns.push([port, answer]);
      const name = random.pick(tools).function.name;
      const call = {
        id: idOf(at),
        type: "function",
        function: { name, arguments: random.pick([values, JSON.stringify(values)]) },
      };
      const said = random.pick([
        `${answer} sails`,
        JSON.stringify({ at: answer }),
        { at: answer },
        [{ type: "text", text: answer }],
      ]);
      return { call, result: { role: "tool", tool_call_id: call.id, content: said } };
    });
    messages.push(reasoned({ role: "assistant", content: preamble, tool_calls: calls.map(({ call }) => call) }));
    const results = calls.map(({ result }) => result);
    const hasOwnIds = new Set(calls.map(({ call }) => call.id)).size === calls.length;
    messages.push(...(hasOwnIds && random.chance(0.5) ? results.reverse() : results));
  }

  const tools = ["find_ferry", "read_tide"].map((name) => toolWith(random.pick(Object.values(SCHEMAS)), name));
  const ofTools = tools.flatMap(({ function: { name, description } }) => [name, description]);
  if (random.chance(0.5)) instruct();
  for (let left = random.pick([1, 2, 3]); left--; ) {
    messages.push({ role: "user", content: content(ofCalls, ofResults) });
    for (let rounds = random.pick([0, 1, 1, 2]); rounds--; ) round();
    if (left && random.chance(0.85))
      messages.push(reasoned({ role: "assistant", content: content(ofCalls, ofResults) }));
    if (left && random.chance(0.15)) instruct();
  }
  return {
    request: { messages, tools, add_generation_prompt: true },
    expected: { turns, anywhere, ofTools, schemas: tools.map((tool) => tool.function.parameters) },
  };
}
