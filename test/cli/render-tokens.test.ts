import { test } from "uvu";
import * as assert from "uvu/assert";
import { addRender } from "../../cli/render.ts";
import { folderWith } from "../support/hub.ts";
import { chatcWith } from "../support/in-process.ts";
import { fixture, open, TURNS } from "../tokens/support.ts";
import { chatc, printed } from "./chatc.ts";

const inProcess = chatcWith(addRender);
const messages = [
  { role: "user", content: "a <|end|>\n\t\x1b[0m·" },
  { role: "assistant", content: "<b>" },
];
const cwd = folderWith({ "t.jinja": TURNS });
const named = ["--tokenizer", fixture("metaspace", "tokenizer.json")];
const render = (flags: string[], run = inProcess, FORCE_COLOR = "0") =>
  run(["render", "t.jinja", ...flags], { cwd, input: JSON.stringify(messages), env: { FORCE_COLOR } });

test("--tokenize prints the library's ids and mask", async () => {
  const tokenizer = await open("metaspace");
  const line = (value) => printed(`${JSON.stringify(value)}\n`);
  assert.equal(await render(["--tokenize", ...named]), line(tokenizer.encode({ messages }).ids));
  assert.equal(await render(["--max-length", "3", ...named]), line(tokenizer.encode({ messages }).ids.slice(0, 3)));
  assert.equal(
    await render(["--mask", "--control-tokens", "escape", ...named]),
    line(tokenizer.encode({ messages }, { mask: true, controlTokens: "escape" })),
  );
});

test("a missing tokenizer and a rejected token are bad input, and a wrong mode is bad usage", async () => {
  for (const [flags, status, reason] of [
    [["--tokenize"], 1, "Name a model with --tokenizer"],
    [["--control-tokens", "reject", ...named], 1, "messages[0].content holds the control token <|end|>"],
    [["--control-tokens", "drop"], 2, "parse, escape, reject"],
    [["--explain", "--max-length", "3"], 2, "cannot be used with"],
  ] as const) {
    const result = await render([...flags]);
    assert.equal([result.status, result.stdout], [status, ""]);
    assert.match(result.stderr, reason);
  }
});

test("--explain names each part's origin and leaves nothing invisible", async () => {
  const expected = String.raw`(template)          │ ⟦<|
messages[0].role    │ user
(template)          │ |>⟧
messages[0].content │ a·⟦<|end|>⟧↵
                    │ →\u{1b}[0m\u{b7}
(template)          │ ⟦<|end|>⟧⟦<|
messages[1].role    │ assistant
(template)          │ |>⟧
messages[1].content │ <b>
(template)          │ ⟦<|end|>⟧
`;
  assert.equal(await render(["--explain", ...named]), printed(expected));
  assert.equal(await render(["--explain"]), printed(expected));
  const { stdout } = await render(["--explain", ...named], chatc, "1");
  assert.match(stdout, "\x1b[1;7;31m⟦<|end|>⟧");
  assert.is(stdout.replace(/\x1b\[[\d;]+m/g, ""), expected);
});

test("--explain --mask says what is trained, which a turn of weight 0 is not", async () => {
  const trainedIn = async (chat) => {
    const { stdout } = await inProcess(["render", "t.jinja", "--explain", "--mask"], {
      cwd,
      input: JSON.stringify(chat),
    });
    assert.match(stdout, "untrained messages[0].role    │ user\n");
    return stdout.match(/^trained.*/gm);
  };
  const expected = (index) => [
    `trained   messages[${index}].content │ <b>`,
    "trained   (template)          │ ⟦<|end|>⟧",
  ];
  assert.equal(await trainedIn(messages), expected(1));
  assert.equal(await trainedIn([messages[0], { ...messages[1], weight: 0 }, ...messages]), expected(3));
});

test.run();
