import { chmodSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { withoutMember } from "../../authoring/save/json-member.ts";
import { saveTemplates } from "../../authoring/save/run.ts";
import { defineFormat, formats } from "../../chat/index.ts";
import { addSave } from "../../cli/save.ts";
import { hasReference, PYTHON_NEEDED, startReference } from "../../conformance/python.ts";
import { chatc as built } from "../cli/chatc.ts";
import { assistant, SMALL_TABLE, user } from "../formats/support.ts";
import { folderWith } from "../support/hub.ts";
import { chatcWith } from "../support/in-process.ts";
import { testIf } from "../support/needs.ts";
import { fixture } from "../tokens/support.ts";
import { CONFIG, configWith, contentsOf, DEFAULT, named } from "./support.ts";

const chatc = chatcWith(addSave);
const backup = (name) => `replaced_chat_templates/${name}.HASH.jinja`;
const templateFile = (text) => join(folderWith({ "t.jinja": text }), "t.jinja");

/** Saves into a new folder that holds `files`. With no source, it migrates that folder. */
async function save(files, source?, ...flags) {
  const folder = folderWith(files);
  const result = await chatc(["save", source ?? folder, folder, ...flags]);
  return { ...result, folder, after: contentsOf(folder) };
}

test("only the one key leaves a config, and every other byte stays", () => {
  const rest =
    '"9": 1.0,\r\n\t"max": 1000000000000000019884624838656,\r\n\t"é\\u00e9": {"chat_template": ["}\\"", NaN]}';
  const key = '"chat_template": [{"name": "a,b", "template": "\\\\"}]';
  for (const members of [`${key},\r\n\t${rest}`, `${rest},\r\n\t${key}`, `${key},${rest},"chat\\u005ftemplate":null`]) {
    assert.is(withoutMember(`{\r\n\t${members}\r\n}\r\n`, "chat_template"), `{\r\n\t${rest}\r\n}\r\n`);
  }
  assert.is(withoutMember('{"a":1,"chat_template":"x","b":2}', "chat_template"), '{"a":1,"b":2}');
  assert.is(withoutMember('{ "chat_template": "x" }', "chat_template"), "{}");
});

test("a member goes from any place, whatever Python wrote beside it", () => {
  const others = ['"a": NaN', '"b": [-Infinity, {"c": Infinity}, NaN]', '"d": "\u2028\\\\"', '"e": -Infinity'];
  const object = (members) => `\n{\n  ${members.join(",\n  ")}\n}\n`;
  for (let place = 0; place <= others.length; place++) {
    assert.is(withoutMember(object(others.toSpliced(place, 0, '"key": null', '"key": {}')), "key"), object(others));
  }
});

test("the library tells its caller what changed", async () => {
  const folder = folderWith({ [CONFIG]: '{"chat_template": "old"}' });
  const sources = [{ name: "default", file: "t.jinja", source: "{{ eos_token }}" }];
  const told = [];
  const tell = (news) => told.push(news);
  await saveTemplates({ sources, specialTokens: { eos_token: "A" } }, folder, { onSaved: tell, onTokenMismatch: tell });
  const [{ written, stripped, displaced }, mismatch] = told;
  assert.equal([written, stripped, readFileSync(displaced[0].keptAt, "utf8")], [[DEFAULT], [CONFIG], "old"]);
  assert.equal(mismatch, { name: "eos_token", inSource: "A", inFolder: undefined });
});

test("a folder migrates in place, and a second run changes nothing", async () => {
  const legacy = configWith({ default: "D é", tool_use: "T", rag: "R" }, { a: 1 }).replace("1", "1.0");
  const { status, stdout, stderr, folder, after } = await save({
    [CONFIG]: `\ufeff${legacy}`,
    "chat_template.json": '{"chat_template": "D é"}',
  });
  assert.equal([status, stdout], [0, ""]);
  assert.not.match(stderr, "Warning");
  assert.equal(after, { [named("rag")]: "R", [named("tool_use")]: "T", [DEFAULT]: "D é", [CONFIG]: '{"a":1.0}' });
  assert.match((await chatc(["save", ".", "."], { cwd: folder })).stderr, "is up to date");
  assert.equal(contentsOf(folder), after);
});

test("a legacy copy that differs is kept and named, and so is the rest of chat_template.json", async () => {
  const { stderr, after } = await save({
    [DEFAULT]: "file",
    [CONFIG]: configWith({ default: "file", "../up": "shadowed" }),
    "chat_template.json": '{"chat_template": "processor", "note": 1.0}',
  });
  assert.equal(after, {
    [DEFAULT]: "file",
    [backup("_._up")]: "shadowed",
    "replaced_chat_templates/chat_template.HASH.json": '{"note": 1.0}',
    [backup("default")]: "processor",
    [CONFIG]: "{}",
  });
  assert.match(stderr, /"default" in chat_template\.json is no longer used\. It is kept in .*default\.\w{8}\.jinja/);
});

test("no old template serves in place of the new one, and those asked for by name stay", async () => {
  const files = { [named("default")]: "D", [named("tool_use")]: "T", [named("rag")]: "R" };
  for (const before of [files, { [CONFIG]: configWith({ default: "D", tool_use: "T", rag: "R" }) }]) {
    const { stderr, after } = await save(before, templateFile("new"));
    const { [CONFIG]: _, ...templates } = after;
    assert.equal(templates, {
      [named("rag")]: "R",
      [DEFAULT]: "new",
      [backup("default")]: "D",
      [backup("tool_use")]: "T",
    });
    assert.match(stderr, /"tool_use" in .* is no longer used/);
  }
});

test("--as adds a named template, and --name makes one the default", async () => {
  const added = await save({ [CONFIG]: '{"chat_template": "D"}' }, templateFile("T"), "--as", "tool_use");
  assert.equal(added.after, { [named("tool_use")]: "T", [DEFAULT]: "D", [CONFIG]: "{}" });
  assert.equal((await save({}, added.folder, "--name", "tool_use")).after, { [DEFAULT]: "T" });
  assert.match((await save({}, added.folder, "--as", "rag")).stderr, "Pick one with --name: default, tool_use");
});

test("a format is written out as Jinja, into a folder that is made if need be", async () => {
  const cwd = folderWith({ "table.json": JSON.stringify(SMALL_TABLE) });
  await built(["save", "table.json", "new/model"], { cwd });
  assert.equal(contentsOf(join(cwd, "new/model")), { [DEFAULT]: defineFormat(SMALL_TABLE).toJinja() });
});

test("special tokens that don't come along are pointed out", async () => {
  const source = folderWith({ [CONFIG]: '{"chat_template": "{{ eos_token }}", "eos_token": "A", "pad_token": "P"}' });
  const { stderr } = await save({ [CONFIG]: '{"eos_token": "B"}' }, source);
  assert.match(stderr, 'eos_token, which is "A" in the source but "B" in');
  assert.not.match(stderr, "pad_token");
});

test("a refusal or a failed write changes nothing", async () => {
  const old = { [CONFIG]: configWith({ default: "D", rag: "R" }) };
  const paths = ["../up", "a/b", "a\\b", "..", "", "C:x"];
  const cases: [Record<string, string>, string[], RegExp][] = [
    ...paths.map((name): [Record<string, string>, string[], RegExp] => [
      { [CONFIG]: configWith({ [name]: "X" }) },
      [],
      /not a path/,
    ]),
    [old, ["chatml", "--as", "../up"], /not a path/],
    [old, ["chatml", "--as", "RAG"], /one file on Windows/],
    [old, [templateFile("{% if %}")], /t\.jinja:1:7/],
    [{ [CONFIG]: '{"chat_template": "\\ud800"}' }, [], /lone surrogate/],
    [{ [CONFIG]: '{"a": 1,}' }, ["chatml"], /tokenizer_config\.json:1:9/],
    [{ ...old, additional_chat_templates: "a file" }, ["chatml"], /Cannot write .*rag\.jinja/],
    [{ ...old, [`${DEFAULT}/inner`]: "a folder" }, ["chatml"], /it is a folder/],
  ];
  for (const [files, args, reason] of cases) {
    const { status, stderr, after } = await save(files, ...args);
    assert.is(status, 1);
    assert.match(stderr, reason);
    assert.equal(after, files);
  }
});

test("links into the Hub cache are replaced or refused, never written through", async () => {
  const shared = { config: '{"chat_template": "old"}', "named/tool_use.jinja": "T", template: "old" };
  const blobs = folderWith(shared);
  const snapshot = folderWith();
  symlinkSync(join(blobs, "config"), join(snapshot, CONFIG));
  symlinkSync(join(blobs, "template"), join(snapshot, DEFAULT));
  await chatc(["save", templateFile("new"), snapshot]);
  assert.equal(contentsOf(snapshot), { [DEFAULT]: "new", [backup("default")]: "old", [CONFIG]: "{}" });
  symlinkSync(join(blobs, "named"), join(snapshot, "additional_chat_templates"));
  assert.match((await chatc(["save", "chatml", snapshot])).stderr, "additional_chat_templates is a link");
  assert.equal(contentsOf(blobs), shared);
});

test("a config keeps its permissions", async () => {
  const folder = folderWith({ [CONFIG]: '{"chat_template": "D"}' });
  chmodSync(join(folder, CONFIG), 0o660);
  const { mode } = statSync(join(folder, CONFIG));
  assert.is((await chatc(["save", folder, folder])).status, 0);
  assert.is(statSync(join(folder, CONFIG)).mode, mode);
});

testIf(hasReference(), PYTHON_NEEDED)("transformers loads the result and renders the same", async () => {
  const others = { tokenizer_class: "PreTrainedTokenizerFast", eos_token: "<|end|>" };
  const { folder } = await save(
    {
      "tokenizer.json": readFileSync(fixture("byte-level", "tokenizer.json")),
      [CONFIG]: configWith({ default: "old", tool_use: "é\r\n{{ tools | length }}{{ eos_token }}" }, others),
    },
    "llama2",
    "--as",
    "default",
  );
  const request = { messages: [user("Hi"), assistant("Hello")] };
  const reference = startReference(folder);
  try {
    assert.equal(await reference.ask({ request }), {
      text: formats.llama2.apply({ ...request, eos_token: "<|end|>" }),
    });
    assert.equal(await reference.ask({ request: { ...request, tools: [{}] } }), { text: "é\n1<|end|>" });
  } finally {
    reference.close();
  }
});

test.run();
