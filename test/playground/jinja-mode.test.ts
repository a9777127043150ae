import { classHighlighter, highlightTree } from "@lezer/highlight";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { jinja } from "../../playground/page/jinja-mode.ts";

function styled(source, style) {
  const found = [];
  highlightTree(jinja.parser.parse(source), classHighlighter, (from, to, classes) => {
    if (classes === `tok-${style}`) found.push(source.slice(from, to));
  });
  return found;
}

test("tags that strip whitespace are highlighted, and the text between them is not", () => {
  const source = "{%- for m in messages[1:] -%}# if 'a'\n{{- 'it\\'s }}' + m.index }}{# if #}{% endfor %}";
  assert.equal(styled(source, "keyword"), ["for", "in", "endfor"]);
  assert.equal(styled(source, "string"), ["'it\\'s }}'"]);
  assert.equal(styled(source, "comment"), ["{# if #}"]);
});

test("a string may span lines, or be left open", () => {
  assert.equal(styled('{{ "a\\\nb" if c }}', "keyword"), ["if"]);
  assert.equal(styled("{{ 'a\\", "string"), ["'a\\"]);
});

test.run();
