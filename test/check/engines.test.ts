// What `chatc check` says of other engines, asked of those engines.
import { Template } from "@huggingface/jinja";
import { Environment } from "minijinja-js";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { IN_HUGGING_FACE, IN_MINIJINJA } from "../../authoring/check/rules/portability.ts";
import { compile } from "../../chat/index.ts";
import { METHOD_NAMES } from "../../runtime/values/lookup.ts";
import { fixed } from "./checked.ts";

const data = { str: " a b\n", dict: { a: "x" }, list: ["a"], nothing: null, yes: true };

const orFailure = (render) => (source) => {
  try {
    return render(source);
  } catch {
    return undefined;
  }
};
const miniJinja = (compatible) =>
  orFailure((source) => {
    const environment = new Environment();
    if (compatible) environment.enablePyCompat();
    return environment.renderStr(source, data);
  });
const huggingFace = orFailure((source) => new Template(source).render(data));
const python = (source) => compile(source).render(data);

function methodsOf(engine) {
  const found = ["str", "dict", "list"].flatMap((type) =>
    METHOD_NAMES[type].filter((name) =>
      ["", "'a'", "'a', 'b'", "list", "3"].some((args) => engine(`{{ ${type}.${name}(${args}) }}`) !== undefined),
    ),
  );
  return [...new Set(found)].sort();
}

test("the tables list the methods that each engine has", () => {
  assert.equal(methodsOf(huggingFace), [...IN_HUGGING_FACE].sort());
  assert.equal(methodsOf(miniJinja(true)), [...IN_MINIJINJA].sort());
  assert.equal(methodsOf(miniJinja(false)), []);
});

test("the arguments and values that are warned of do differ", () => {
  assert.is(huggingFace("{{ str.strip('x') }}"), "a b");
  assert.is(miniJinja(true)("{{ dict.get('b', 'c') }}"), undefined);
  for (const source of ["{{ dict }}", "{{ list }}", "{{ nothing }}", "{{ yes }}"])
    for (const engine of [huggingFace, miniJinja(true)]) assert.is.not(engine(source), python(source));
});

test("what --fix writes runs alike in every engine", () => {
  const source =
    "{% if str %}{{ str.strip().upper() + str.replace('a', 'c').lower().capitalize()[1] }}{{ 'y' if not str.strip() }}" +
    "{% for k, v in dict.items() %}{{ k }}{% endfor %}{{ dict.get('b', 'c') if dict is mapping }}{% endif %}";
  const portable = fixed(source).source;
  for (const engine of [python, huggingFace, miniJinja(false)]) assert.is(engine(portable), python(source));
});

test.run();
