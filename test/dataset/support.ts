import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { readRowChat } from "../../dataset/rows/read.ts";
import { chatc } from "../cli/chatc.ts";

const TEMPLATE = `{% for m in messages %}{% if m.content == "!" %}{{ raise_exception("No shouting") }}{% endif -%}
<{{ m.role }}>{{ m.content }}{% endfor %}{% if add_generation_prompt %}<assistant>{% endif %}`;

const scratch = mkdtempSync(join(tmpdir(), "chatc-dataset-"));
process.on("exit", () => rmSync(scratch, { recursive: true }));

/** A new folder with these files and t.jinja, and a way to run `chatc dataset t.jinja` in it. */
export function folderWith(files = {}) {
  const cwd = mkdtempSync(join(scratch, "run-"));
  for (const [name, content] of Object.entries({ "t.jinja": TEMPLATE, ...files })) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), content);
  }
  return { cwd, run: (args, input?) => chatc(["dataset", "t.jinja", ...args], { cwd, input }) };
}

export const chat = (content, others = {}) => ({ messages: [{ role: "user", content }], ...others });
export const linesOf = (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join("");
export const rowsIn = (text) => (text.match(/[^\n]+/g) ?? []).map((line) => JSON.parse(line));

/** What Python is given for a row, without the paths that its messages carry. */
export function requestOf(row, options = {}) {
  const { given } = readRowChat({ row, options: { ...options, asIs: true } }, {});
  return { ...given, messages: given.messages.map((message) => Object.fromEntries(Object.entries(message))) };
}

/** Each row that a reader found, with its line. */
export async function spansIn(batches) {
  const found = [];
  for await (const { bytes, spans } of batches) {
    for (let index = 0; index < spans.length; index += 3) {
      found.push({
        text: Buffer.from(bytes.subarray(spans[index], spans[index + 1])).toString(),
        line: spans[index + 2],
      });
    }
  }
  return found;
}
