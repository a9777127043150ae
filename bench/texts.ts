// Real text for the tokenizers, from the corpus's chats and from the files of installed packages.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { readChats } from "./corpus.ts";

export interface Text {
  name: string;
  /** No two are the same. */
  documents: string[];
}

const BYTES_FROM_A_FOLDER = 2e6;
/** A longer file is a bundle or a table, and a longer line is minified. */
const LONGEST = { file: 1e5, line: 200 };
const PACKAGES = fileURLToPath(new URL("../node_modules", import.meta.url));

const isChinese = (text: string): boolean => /\p{Script=Han}/u.test(text);

/** What `keep` makes of the files with such names. It takes every so many, to spread over the whole folder. */
function documentsIn(folder: string, names: RegExp, keep: (text: string) => string): string[] {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && names.test(entry.name))
    .map(({ parentPath, name }) => join(parentPath, name))
    .sort();
  const stride = 97;
  const documents = new Set<string>();
  let bytes = 0;
  for (let first = 0; first < stride; first++) {
    for (let index = first; index < files.length && bytes < BYTES_FROM_A_FOLDER; index += stride) {
      const document = keep(readFileSync(files[index], "utf8"));
      if (!document || documents.has(document)) continue;
      documents.add(document);
      bytes += Buffer.byteLength(document);
    }
  }
  return [...documents];
}

function asCode(text: string): string {
  return text.length < LONGEST.file && text.split("\n").every((line) => line.length < LONGEST.line) ? text : "";
}

/** Keeps the paragraphs of Markdown that are mostly words, and that no earlier file had. */
function proseKeeper(): (markdown: string) => string {
  const seen = new Set<string>();
  const isWords = (paragraph: string): boolean => paragraph.replace(/[^a-z ]/gi, "").length > 0.85 * paragraph.length;
  return (markdown) =>
    markdown
      .replace(/```.*?```/gs, "")
      .split(/\n\s*\n/)
      .filter((paragraph) => isWords(paragraph) && !seen.has(paragraph) && seen.add(paragraph))
      .join("\n\n");
}

/** A kind of which there is no text is left out. The Python code is that of NumPy, in this Python's environment. */
export function readTexts(corpus: string, python: string): Text[] {
  const spoken = readChats(corpus).map(({ conversations }) =>
    conversations.flatMap(({ from, value }) => (from === "human" || from === "gpt" ? value : [])).join("\n"),
  );
  const chats = [...new Set(spoken)];
  const numpy = execFileSync(python, ["-c", "import numpy; print(numpy.__path__[0])"], { encoding: "utf8" }).trim();
  return [
    {
      name: "prose",
      documents: [...chats.filter((chat) => !isChinese(chat)), ...documentsIn(PACKAGES, /\.md$/, proseKeeper())],
    },
    { name: "Chinese", documents: chats.filter(isChinese) },
    { name: "code", documents: [...documentsIn(PACKAGES, /\.[jt]s$/, asCode), ...documentsIn(numpy, /\.py$/, asCode)] },
  ].filter(({ documents }) => documents.length);
}
