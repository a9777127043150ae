// What real models wrote, after reports about other engines.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { compile, parseReply } from "../../chat/index.ts";
import { readTemplate } from "../../conformance/corpus.ts";
import { streamFault } from "../../conformance/streaming.ts";
import { corpus, corpusTest } from "../support/needs.ts";

/** A new miss fails the test, and so does a listed one that is mended. */
const KNOWN_MISSES = [];

function faultOf({ template: name, request, text, expect }) {
  const template = compile(readTemplate(corpus, name));
  const message = parseReply(template, text, request);
  const read = {
    content: message.content.trim(),
    reasoning: message.reasoning_content?.trim() ?? "",
    calls: message.tool_calls?.map((call) => call.function) ?? [],
  };
  return isDeepStrictEqual({ ...read, ...expect }, read) ? streamFault(template, text, request) : JSON.stringify(read);
}

corpusTest("every reply is read, whole and streamed, but for the known misses", () => {
  const files = ["replies.jsonl", "losses/chats.jsonl"];
  const lines = files.flatMap((file) => readFileSync(join(corpus, file), "utf8").trim().split("\n"));
  const cases = lines.map((line) => JSON.parse(line)).filter(({ kind }) => kind === "reply");
  const misses = cases.map((one) => [one.id, faultOf(one)]).filter(([, fault]) => fault);
  assert.ok(cases.length >= 57);
  assert.equal(
    misses.map(([id]) => id),
    KNOWN_MISSES,
    misses.join("\n"),
  );
});

test.run();
