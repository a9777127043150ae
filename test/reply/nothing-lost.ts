// Agents' histories through every template. The check reads only the prompt, and shares no code with `adapt`'s own.
import * as assert from "uvu/assert";
import { adapt, TemplateError } from "../../chat/index.ts";
import { templateNames } from "../../conformance/corpus.ts";
import { missingFrom } from "../support/schemas.ts";
import { agentHistory } from "./agent-histories.ts";
import { freshTemplate, templateOf } from "./corpus-templates.ts";

const HISTORIES_EACH = Number(process.env.CHATC_HISTORIES ?? 4);
const NAMES_A_FIELD = /\b(messages\[\d+\]|tools|documents)/;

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

export function tryAgentHistories(folder) {
  const faults = [];
  const refusing = new Set();
  let taken = 0;
  for (const [place, name] of templateNames(folder).entries()) {
    const template = templateOf(folder, name);
    if (template instanceof Error) continue;
    // Guards, rerankers and the like have requests of their own.
    if (typeof outcomeOf(template, { messages: [{ role: "user", content: "Hi" }] }) !== "string") continue;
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
    const alone = outcomeOf(freshTemplate(folder, name), last.request, last.options);
    if (`${alone}` !== `${last.outcome}`) faults.push(`${name}: the result depends on the chats before`);
  }
  return { faults, taken, refusing: [...refusing] };
}
