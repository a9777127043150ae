// The manual's pages, and the code blocks in them.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "../support/needs.ts";

const inDocs = readdirSync(join(root, "docs"), { recursive: true, encoding: "utf8" })
  .filter((name) => name.endsWith(".md"))
  .sort()
  .map((name) => `docs/${name}`);

export const readPage = (name) => ({ name, text: readFileSync(join(root, name), "utf8") });
export const pages = ["README.md", ...inDocs].map(readPage);
export const isGuide = ({ name }) => name.startsWith("docs/guides/");

/** Each fenced block, with the prose since the block before it. */
export const blocksIn = (text) =>
  [...text.matchAll(/([\s\S]*?)^```(\w*)\n([\s\S]*?)^```$/gm)].map(([, prose, language, code]) => ({
    prose,
    language,
    code,
  }));

export const codeIn = (text, language) =>
  blocksIn(text)
    .filter((block) => block.language === language)
    .map(({ code }) => code);
