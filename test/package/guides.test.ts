// Follows each guide from an empty folder, as its reader does.
//
// - A block after "Save this as `NAME`:" becomes that file, and a sh block is run.
// - A text block right after a sh block holds whole lines that the commands must print, with … for any text in a line.
// - Commands must succeed, unless the prose before them says "exit code 1".
//
// The packages that a guide installs are linked, its ports are free ones, and a mock stands in for vLLM. Python isn't run.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { outsideNpm } from "../../bench/weights.ts";
import { loadTokenizer } from "../../inference/index.ts";
import { CLI } from "../cli/chatc.ts";
import { json, standIn, stream } from "../inference/endpoint-servers.ts";
import { folderWith } from "../support/hub.ts";
import { binIn, installedProject, linkPackages } from "../support/installed.ts";
import { DEFAULT_MODEL, modelTest } from "../support/model.ts";
import { root } from "../support/needs.ts";
import { until } from "../support/until.ts";
import { blocksIn, isGuide, pages } from "./manual.ts";

const hasModel = modelTest === test;
/** The one step that no test takes, since this model is a download of 3.4 GB. */
const TOO_LARGE = "node agent.mjs HuggingFaceTB/SmolLM2-1.7B-Instruct q8\n";
/** npx would take longer to start than most commands take to run. */
const NPX = 'npx() { program=$1; shift; "node_modules/.bin/$program" "$@"; }';

/** Only a run that may use the npm registry installs the packed package. Any other links the checkout. */
async function folderWithChatc() {
  if (process.env.CHATC_NO_SKIP) return installedProject({ "package.json": '{ "type": "commonjs" }' });
  const folder = folderWith();
  mkdirSync(join(folder, "node_modules/.bin"), { recursive: true });
  symlinkSync(root, join(folder, "node_modules/chatc"), "junction");
  symlinkSync(CLI, binIn(folder));
  return folder;
}

/** A folder wins over a Hub id of the same name, so a tiny random model with the same control tokens can stand in. */
function addTinyModel(folder) {
  const model = join(folder, DEFAULT_MODEL);
  cpSync(join(root, "test/fixtures/models/smollm2"), model, { recursive: true });
  for (const file of ["tokenizer.json", "tokenizer_config.json", "config.json"].map((name) => join(model, name))) {
    const text = readFileSync(file, "utf8")
      .replaceAll("<|turn|>", "<|im_start|>")
      .replaceAll("<|end|>", "<|im_end|>")
      .replace(/(?<="max_position_embeddings": )\d+/, "8192");
    writeFileSync(file, text);
  }
  return model;
}

async function freePort() {
  const placeholder = createServer();
  await once(placeholder.listen(0, "127.0.0.1"), "listening");
  const { port } = placeholder.address();
  await once(placeholder.close(), "close");
  return port;
}

/** Stands in for vLLM. It knows one answer, and gives it only to the ids of that question. */
async function mockVllm(source) {
  const tokenizer = await loadTokenizer(source);
  const messages = [{ role: "user", content: "What is the capital of France?" }];
  const question = tokenizer.encode({ messages, add_generation_prompt: true }).ids;
  const token_ids = tokenizer.encodeText("The capital of France is Paris.");
  return standIn({
    "/v1/models": json({ data: [{ id: DEFAULT_MODEL, owned_by: "vllm", max_model_len: 8192 }] }),
    "/detokenize": (response, { tokens }) => json({ prompt: tokenizer.decode(tokens) })(response),
    "/v1/completions": (response, { prompt }) =>
      String(prompt) === String(question)
        ? stream([{ choices: [{ index: 0, text: "", finish_reason: "length", token_ids }] }])(response)
        : json({ error: { message: "These are not the question's ids" } }, 400)(response),
  });
}

function startShell(commands, cwd) {
  // A group of its own lets Ctrl-C reach the shell's children, as it does in a terminal.
  const shell = spawn("bash", ["-ec", `exec 2>&1\n${NPX}\n${commands}`], {
    cwd,
    env: outsideNpm(),
    stdio: ["ignore", "pipe", "ignore"],
    detached: true,
  });
  const closed = once(shell, "close");
  const run = {
    output: "",
    status: closed.then(([status]) => status),
    ended: () => shell.exitCode !== null,
    async kill() {
      if (!run.ended()) process.kill(-shell.pid, "SIGINT");
      await closed;
    },
  };
  shell.stdout.setEncoding("utf8").on("data", (text) => {
    run.output += text;
  });
  return run;
}

function assertShows(output, shown, commands) {
  const pattern = shown
    .trimEnd()
    .replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")
    .replaceAll("…", ".*");
  assert.ok(new RegExp(`^${pattern}$`, "m").test(output), `${commands}\nprinted\n${output}\nand not\n${shown}`);
}

async function follow(guide, servers) {
  const folder = await folderWithChatc();
  const source = hasModel ? DEFAULT_MODEL : addTinyModel(folder);
  let text = guide;
  for (const [command, port] of guide.matchAll(/^.*\b(?:chatc|vllm) serve .*--port (\d+)/gm)) {
    const vllm = command.startsWith("vllm") && (await mockVllm(source));
    if (vllm) servers.push(vllm);
    text = text.replace(new RegExp(`\\b${port}\\b`, "g"), vllm ? new URL(vllm.url).port : await freePort());
  }

  let comparable = true;
  let ran = 0;
  const blocks = blocksIn(text);
  for (const [index, { prose, language, code }] of blocks.entries()) {
    const file = /save\s+this\s+as\s+`(.+)`:\s*$/i.exec(prose)?.[1];
    if (file) writeFileSync(join(folder, file), code);
    else assert.ok(["sh", "text", "python"].includes(language), `The reader isn't told where to save\n${code}`);
    // What the tiny model prints, and all that is made from it, differs from what the guide shows.
    if (!hasModel && code.includes(DEFAULT_MODEL)) comparable = false;
    if (language !== "sh" || code.startsWith("vllm ") || code === TOO_LARGE) continue;

    if (code.startsWith("npm init")) {
      const [chatc, ...others] = [...code.matchAll(/npm install (.*)/g)].flatMap((match) => match[1].split(" "));
      assert.is(chatc, "git+URL");
      linkPackages(folder, others);
      continue;
    }
    const run = startShell(code, folder);
    if (code.includes("chatc serve ")) {
      servers.push(run);
      await until(() => run.ended() || run.output.includes("Listening on"), "the server is ready");
      assert.not.ok(run.ended(), run.output);
    } else assert.is(await run.status, /exit code 1/.test(prose) ? 1 : 0, `${code}\n${run.output}`);
    const next = blocks[index + 1];
    if (comparable && next?.language === "text" && !next.prose.trim()) assertShows(run.output, next.code, code);
    ran++;
  }
  assert.ok(ran > 0);
}

for (const { name, text } of pages.filter(isGuide)) {
  test(`${name} can be followed`, async () => {
    const servers = [];
    try {
      await follow(text, servers);
    } finally {
      await Promise.all(servers.map((server) => server.kill()));
    }
  });
}

if (!hasModel) modelTest("what the guides show of the real model is what it gives");

test.run();
