// Agents' histories through every template. The check reads only the prompt, and shares no code with `adapt`'s own.
import { test } from "uvu";
import * as assert from "uvu/assert";
import { adapt, compile, TemplateError } from "../../chat/index.ts";
import { OWN_CASES, readTemplate, templateNames } from "../../conformance/corpus.ts";
import { corpus, corpusTest } from "../support/needs.ts";
import { missingFrom } from "../support/schemas.ts";
import { agentHistory } from "./agent-histories.ts";

const TOKENS = { specialTokens: { bos_token: "<s>", eos_token: "</s>" } };
const HISTORIES_EACH = Number(process.env.CHATC_HISTORIES ?? 4);
const NAMES_A_FIELD = /\b(messages\[\d+\]|tools|documents)/;

/** The templates that refuse one of these histories although tools are emulated. All but one print no conversation. */
const REFUSING = [
  "granite3-guardian-2b-gguf",
  "llava-next",
  "mirothinker-compat",
  "nemotron-embed-vl-vllm",
  "vlm2vec-phi3v-vllm",
  "vlm2vec-qwen2vl-vllm",
];

function outcomeOf(template, request, options) {
  try {
    return template.apply(adapt(template, request, options), { now: new Date(0) });
  } catch (error) {
    if (error instanceof TemplateError) return error;
    throw error;
  }
}

/** What is wrong with a prompt, if anything. */
function faultIn(prompt, { turns, anywhere, ofTools, schemas }, holdsToolsBack) {
  const lost = [...anywhere, ...(holdsToolsBack ? [] : ofTools)].find((text) => !prompt.includes(text));
  if (lost) return `lacks ${lost}`;
  const [unseen] = holdsToolsBack ? [] : schemas.flatMap((schema) => missingFrom(prompt, schema));
  if (unseen) return `lacks ${unseen} of a schema`;
  /** Templates differ in whether they print a round's calls together, so each chain is in order by itself. */
  for (const chain of turns) {
    let from = 0;
    for (const text of chain) {
      from = prompt.indexOf(text, from);
      if (from < 0) return `${prompt.includes(text) ? "misplaces" : "lacks"} ${text}`;
    }
  }
  return undefined;
}

function tryTemplates(folder, names) {
  const faults = [];
  const refusing = new Set();
  let taken = 0;
  for (const [place, name] of names.entries()) {
    const source = readTemplate(folder, name);
    const template = outcomeOfCompile(source);
    // Guards, rerankers and the like have requests of their own.
    if (!template || typeof outcomeOf(template, { messages: [{ role: "user", content: "Hi" }] }) !== "string") continue;
    let last = {};
    for (let count = 0; count < HISTORIES_EACH; count++) {
      const seed = place * 1000 + count;
      const { request, expected } = agentHistory(seed);
      const before = JSON.stringify(request);
      const changes = [];
      const options = { emulateTools: count % 4 !== 0, onChange: ({ kind }) => changes.push(kind) };
      const outcome = outcomeOf(template, request, options);
      assert.is(JSON.stringify(request), before);
      last = { request, options, outcome };
      if (typeof outcome === "string") taken++;
      else if (options.emulateTools) refusing.add(name);
      const fault =
        typeof outcome === "string"
          ? faultIn(outcome, expected, changes.includes("heldBackTools"))
          : (outcome.kind !== "request" || !NAMES_A_FIELD.test(outcome.message)) && outcome.message;
      if (fault) faults.push(`${name}, seed ${seed}: ${fault}`);
    }
    const alone = outcomeOf(compile(source, TOKENS), last.request, last.options);
    if (`${alone}` !== `${last.outcome}`) faults.push(`${name}: the result depends on the chats before`);
  }
  return { faults, taken, refusing: [...refusing] };
}

function outcomeOfCompile(source) {
  try {
    return compile(source, TOKENS);
  } catch {
    return undefined;
  }
}

test("our own templates show all of an agent's history in order, or refuse it by a field's name", () => {
  const { faults, taken } = tryTemplates(OWN_CASES, templateNames(OWN_CASES));
  assert.equal(faults, []);
  assert.ok(taken > 0);
});

corpusTest("so does every template of the corpus, whatever it was asked before", () => {
  const { faults, refusing } = tryTemplates(corpus, templateNames(corpus));
  assert.equal(faults, []);
  assert.equal(refusing, REFUSING);
});

test.run();
