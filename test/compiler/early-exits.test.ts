// A loop ends at a turn that shows that all later ones would do nothing, and at no other.
import { test } from "uvu";
import * as assert from "uvu/assert";
import { errorOf, inMemory } from "../support/backends.ts";

const START = "{% set ns = namespace(done=false, found=none, left=3) %}";
const FIND = "{{ i }}{% if i == 2 %}{% set ns.done = true %}{% set ns.found = i %}{% endif %}";

function assertPrints(source, expected) {
  for (const template of inMemory(START + source, { limits: { work: 5000 } })) {
    assert.is(template.render({}), expected, source);
  }
}

test("a search that sets a flag pays only for the turns up to its find", () => {
  for (const body of [
    `{% if not ns.done %}${FIND}{% endif %}`,
    `{% if ns.done %}{% elif i < 0 %}never{% else %}${FIND}{% endif %}`,
    `{% if ns.found is none and i >= 0 and i < 9 %}${FIND}{% endif %}`,
    `{% if ns.left %}{% if ns.done == false %}${FIND}{% endif %}{% endif %}`,
    "{% if ns.left > 0 %}{{ i }}{% set ns.left = ns.left - 1 %}{% endif %}",
  ]) {
    assertPrints(`{% for i in range(100000) %}${body}{% endfor %}.`, "012.");
  }
});

test("only the loop that idles ends", () => {
  const inner = "{% for j in range(100000) %}{% if i == 1 and j < 2 %}{{ j }}{% set ns.done = true %}";
  assertPrints(
    `{% for i in range(3) %}${inner}{% if j %}{% break %}{% endif %}{% endif %}{% endfor %}.{% endfor %}`,
    ".01..",
  );
});

test("a turn that looked at its item, or did anything, ends nothing", () => {
  for (const [body, expected] of [
    ["{% if i == 2 %}{{ i }}{% endif %}", "2"],
    ["{% if loop.last %}{{ i }}{% endif %}", "3"],
    ["{% if ns.done or i == 2 %}{{ i }}{% endif %}", "2"],
    ["{% if i == 2 and not ns.done %}{{ i }}{% endif %}", "2"],
    ["{% if i == 2 %}{{ i }}{% elif ns.done %}{% endif %}", "2"],
    ["{% if ns.done %}{% elif i == 2 %}{{ i }}{% endif %}", "2"],
    ["{% if ns.done and i %}{% else %}{{ i }}{% endif %}", "0123"],
    ["{% if ns.done %}{{ i }}{% endif %}{% set ns.done = true %}", "123"],
    ["{% if next() %}{{ i }}{% endif %}", "123"],
  ]) {
    assertPrints(`{% set next = joiner() %}{% for i in range(4) %}${body}{% endfor %}`, expected);
  }
});

test("a test that uses up a generator is made on each turn", () => {
  for (const idle of ["1 not in rest", "1 is not in(rest)"]) {
    const loop = `{% for i in range(3) %}{% if ${idle} %}{{ i }}{% endif %}{% endfor %}`;
    assertPrints(`{% set rest = [1, 1]|select %}${loop}`, "2");
  }
});

test("an idle loop still skips its else, and fails on a later item", () => {
  const idle = "{% if ns.done %}x{% endif %}";
  assertPrints(`{% for i in range(3) %}${idle}{% else %}empty{% endfor %}`, "");
  for (const head of ["a, b in [[1, 2], 3]", "a in [1, 'b'] if a > 0", "a in [1, 'b']|select('gt', 0)"]) {
    for (const template of inMemory(`${START}{% for ${head} %}${idle}{% endfor %}`)) {
      assert.is(errorOf(() => template.render({})).kind, "runtime", head);
    }
  }
});

test.run();
