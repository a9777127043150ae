// Finds the special tokens that a template would leave out of its prompts because nobody gave them a value.
import { findScopes } from "../../compiler/analyze/scopes.ts";
import { findTraits } from "../../compiler/analyze/traits.ts";
import { compileDefinition } from "../../compiler/compile.ts";
import {
  bodiesOf,
  childrenOf,
  type Expression,
  literalText,
  type Name,
  type Statement,
} from "../../compiler/syntax/ast.ts";
import { parse } from "../../compiler/syntax/parse.ts";
import type { Definition, Template } from "../../runtime/chat/template.ts";
import { TemplateError } from "../../runtime/errors.ts";
import { DEFAULT_LIMITS } from "../../runtime/limits.ts";
import { sharingBudget } from "./budget.ts";
import { ask } from "./content.ts";
import { answer, instruct } from "./messages.ts";
import { proberOf } from "./prober.ts";
import { renderChat } from "./tools.ts";
import { FOLLOW_UP } from "./words.ts";

const isJoin = ({ kind }: Expression): boolean => kind === "concat" || kind === "arithmetic";

/** The names whose text becomes part of a value, unless a literal stands by to replace them. */
function namesPassedOn(node: Expression | undefined): Name[] {
  const unlessReplaced = (...choices: (Expression | undefined)[]): Name[] =>
    choices.some(literalText) ? [] : choices.flatMap(namesPassedOn);
  if (node?.kind === "name") return [node];
  if (node?.kind === "conditional") return unlessReplaced(node.yes, node.no);
  if (node?.kind === "logical") return unlessReplaced(node.left, node.right);
  if (node?.kind === "filter") return unlessReplaced(node.value, node.args.positional[0]);
  return node && isJoin(node) ? childrenOf(node).flatMap(namesPassedOn) : [];
}

function namesPrinted(node: Statement): Name[] {
  if (node.kind === "print" || (node.kind === "set" && isJoin(node.value))) return namesPassedOn(node.value);
  return bodiesOf(node).flat().flatMap(namesPrinted);
}

/** The `*_token` variables that are read with no value, and whether some statement prints each as it came. */
function tokensRead({ sources, specialTokens = {}, globals = {}, limits: own }: Definition): Map<string, boolean> {
  const limits = { ...DEFAULT_LIMITS, ...own };
  const tokens = new Map<string, boolean>();
  for (const { source } of sources) {
    const statements = parse(source, limits);
    const scopes = findScopes(statements, findTraits(statements, limits));
    const printed = statements.flatMap(namesPrinted).filter((node) => !scopes.variables.get(node)?.stores.length);
    for (const name of scopes.requestVariables([...Object.keys(specialTokens), ...Object.keys(globals)])) {
      if (name.endsWith("_token")) tokens.set(name, tokens.get(name) || printed.some((node) => node.name === name));
    }
  }
  return tokens;
}

const standIn = (name: string): string => `zq${name}zq`;

/** The same chats in the same order for any variables, with undefined for each that the template refuses. */
function renderSamples(template: Template, variables: object): (string | undefined)[] {
  try {
    return [false, true].flatMap((hasTools) => {
      const prober = proberOf(template, variables, hasTools);
      const chat = [instruct(prober), ask(prober), answer(prober), ask(prober, FOLLOW_UP)];
      return [
        renderChat(prober, chat.slice(1, 3)),
        ...[chat, chat.slice(1)].map((messages) => renderChat(prober, messages, { add_generation_prompt: true })),
      ];
    });
  } catch (error) {
    // A template that is too slow to probe is judged by its source.
    if (error instanceof TemplateError) return [];
    throw error;
  }
}

/**
 * The special tokens that a template prints, that have no value, and for which it has no text of its own. Sample chats
 * decide for the tokens that they reach. The source decides for the rest, such as one that stands for an image.
 */
export function unsetTokens(definition: Definition): string[] {
  const template = compileDefinition(definition);
  const tokens = tokensRead(definition);
  if (!tokens.size) return [];
  const standIns = Object.fromEntries([...tokens.keys()].map((name) => [name, standIn(name)]));
  return sharingBudget(() => {
    const whole = renderSamples(template, standIns);
    return [...tokens.keys()].filter((name) => {
      if (!whole.some((text) => text?.includes(standIn(name)))) return tokens.get(name);
      const without = renderSamples(template, { ...standIns, [name]: undefined });
      // With a text of the template's own in its place, the prompt is longer than with the token cut out.
      return whole.some(
        (text, index) =>
          text?.includes(standIn(name)) && (without[index]?.length ?? 0) <= text.replaceAll(standIn(name), "").length,
      );
    });
  });
}
