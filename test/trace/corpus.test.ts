import { test } from "uvu";
import * as assert from "uvu/assert";
import { compile, TemplateError, trace } from "../../chat/index.ts";
import { traceMessages } from "../../chat/trace/trace.ts";
import { readConversations, readTemplate, SPECIAL_TOKENS, templateNames } from "../../conformance/corpus.ts";
import { corpus, corpusTest } from "../support/needs.ts";

const options = { now: new Date(2025, 2, 7, 9, 5, 3) };
const templates = new Map();

/** The tests share each template, and with it its traced code and what was learnt of it. */
function compiled(source) {
  if (!templates.has(source)) templates.set(source, compile(source, { specialTokens: SPECIAL_TOKENS }));
  return templates.get(source);
}

// A comment takes the whitespace around it just as a tag does.
const untagged = (source) => source.replace(/\{%([-+]?)\s*(?:end)?generation\s*([-+]?)%\}/g, "{#$1 $2#}");

function orKind(run) {
  try {
    return run();
  } catch (error) {
    if (error instanceof TemplateError) return error.kind;
    throw error;
  }
}

corpusTest("trace gives apply's text for every template and request", () => {
  const requests = readConversations(corpus);
  for (const name of templateNames(corpus)) {
    const template = compiled(readTemplate(corpus, name));
    for (const [id, request] of requests) {
      assert.is(
        orKind(() => trace(template, request, options).text),
        orKind(() => template.apply(request, options)),
        `${name}/${id}`,
      );
    }
  }
});

corpusTest("an outline's turns are those found in the chat itself", () => {
  const requests = new Map(readConversations(corpus));
  for (const name of templateNames(corpus)) {
    const template = compiled(readTemplate(corpus, name));
    for (const id of ["training", "tool-round", "reasoning-inline"]) {
      const request = requests.get(id);
      // A request with a list among its variables has no outline.
      assert.equal(
        orKind(() => traceMessages(template, request, options).assistant),
        orKind(() => trace(template, { ...request, unread: [] }, options).assistant),
        `${name}/${id}`,
      );
    }
  }
});

/** By request, every template whose derived mask is wrong. A listed one that is mended fails the test too. */
const KNOWN_MISSES = { training: [], "tool-round": [], "reasoning-field": [] };

for (const [id, knownMisses] of Object.entries(KNOWN_MISSES)) {
  corpusTest(`derived masks on "${id}" cover the assistant's content and no other, but for the known misses`, () => {
    const request = new Map(readConversations(corpus)).get(id);
    const misses = [];
    let printing = 0;
    for (const name of templateNames(corpus)) {
      const traced = orKind(() => trace(compiled(untagged(readTemplate(corpus, name))), request, options));
      const contents = traced.spans?.filter(({ path }) => path[0] === "messages" && /content$/.test(path[2])) ?? [];
      const isReply = ({ path }) => request.messages[path[1]].role === "assistant";
      if (!contents.some(isReply)) continue;
      printing++;
      const ranges = orKind(() => traced.assistant);
      const right = (span) =>
        isReply(span)
          ? ranges.some(([start, end]) => start <= span.start && span.end <= end)
          : ranges.every(([start, end]) => end <= span.start || span.end <= start);
      if (!Array.isArray(ranges) || !contents.every(right)) misses.push(name);
    }
    assert.ok(printing > 200);
    assert.equal(misses, knownMisses);
  });
}

test.run();
