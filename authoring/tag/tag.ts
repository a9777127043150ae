// Adds {% generation %} tags where the derived mask says they belong, and checks the result.
import { tracerOf } from "../../chat/trace/tracer.ts";
import { compileDefinition } from "../../compiler/compile.ts";
import { hasGenerationTag } from "../../compiler/syntax/ast.ts";
import { attempt, unlessRefused } from "../../runtime/attempt.ts";
import { badRequest } from "../../runtime/chat/request.ts";
import type { Definition, NamedSource, Template } from "../../runtime/chat/template.ts";
import { TemplateError } from "../../runtime/errors.ts";
import { DEFAULT_LIMITS, type Limits } from "../../runtime/limits.ts";
import { applyEdits } from "../check/edits.ts";
import { STAND_IN_TOKENS } from "../check/trial.ts";
import { edgesOf, observe } from "./observe.ts";
import { isShared, placeTags, Unplaceable } from "./place.ts";
import { CLOCK, checkingSamples, joined, learningSamples, mixedSamples, type Sample } from "./samples.ts";
import { layoutOf } from "./sites.ts";
import { operatorsOf, split } from "./split.ts";

/** Each round splits expressions one level deeper. */
const MOST_ROUNDS = 6;
const MOST_RETRIES = 3;
const LONGEST_QUOTE = 80;

function addTags(original: string, limits: Limits, samples: Sample[], compile: (source: string) => Template): string {
  let source = original;
  let count = 0;
  const freeName = (): string => {
    const name = `turn_text${count++ ? `_${count}` : ""}`;
    return original.includes(name) ? freeName() : name;
  };
  for (let round = 0; ; round++) {
    const layout = layoutOf(source, limits);
    try {
      const seen = observe(layout, samples, compile);
      const mixed = layout.all.filter(
        (site) => !site.bodies.length && seen.visits.get(site)?.some((visit) => edgesOf(visit).length),
      );
      if (!mixed.length) {
        const shared = layout.all.filter((site) => isShared(seen.visits.get(site) ?? []));
        return applyEdits(
          source,
          placeTags(layout, shared.length ? observe(layout, samples, compile, { shared }) : seen),
        );
      }
      const operators = mixed.flatMap(operatorsOf);
      const { visits } = operators.length ? observe(layout, samples, compile, { operators }) : seen;
      const edits = mixed.map((site) => {
        const edit = round < MOST_ROUNDS && split(source, site, visits.get(site) ?? [], freeName);
        if (!edit)
          throw new Unplaceable(site, "prints the assistant's text together with other text, and can't be split");
        return edit;
      });
      source = applyEdits(source, edits);
    } catch (error) {
      if (!(error instanceof Unplaceable)) throw error;
      const statement = source.slice(error.site.start, error.site.end).replace(/\s+/g, " ");
      const shown = statement.length > LONGEST_QUOTE ? `${statement.slice(0, LONGEST_QUOTE)}…` : statement;
      return badRequest(`\`${shown}\` ${error.message}`);
    }
  }
}

const described = (outcome: string | TemplateError): string =>
  typeof outcome === "string" ? `text ${outcome}` : outcome.kind === "raised" ? `raised ${outcome.message}` : "failed";

/** What is wrong with the tagged template for the first sample that shows a fault. */
function faultOf(tagged: Template, samples: Sample[]): string | undefined {
  const tracer = tracerOf(tagged);
  for (const { name, request, outcome, mask } of samples) {
    if (described(attempt(() => tagged.apply(request, CLOCK))) !== described(outcome))
      return `tags would change the output for a chat with ${name}`;
    if (!mask) continue;
    const { generated } = tracer.render(tracer.prepare(request, "messages"), CLOCK);
    if (String(joined(generated)) !== String(mask)) return `tags would give a wrong mask for a chat with ${name}`;
  }
  return undefined;
}

/** The template with tags, or as it is if it has some. It throws a TemplateError that says why if it can't be tagged. */
export function tag(definition: Definition, named: NamedSource): string {
  const specialTokens = { ...STAND_IN_TOKENS, ...definition.specialTokens };
  const template = compileDefinition({ ...definition, specialTokens, sources: [named] });
  // The copies that are observed are longer than the template.
  const limits = { ...DEFAULT_LIMITS, ...definition.limits, sourceLength: Number.POSITIVE_INFINITY };
  const compile = (source: string, own: Partial<Limits> | undefined): Template =>
    compileDefinition({ ...definition, specialTokens, limits: own, sources: [{ ...named, source }] });
  if (layoutOf(named.source, limits).top.some(({ node }) => hasGenerationTag(node))) return named.source;
  const result = attempt(() => {
    const samples = learningSamples(template);
    if (!samples.some(({ mask }) => mask?.length)) {
      const { outcome } = samples.find(({ name }) => name === "one reply") as Sample;
      badRequest(
        typeof outcome === "string"
          ? "it prints no turn of the assistant's"
          : `it refuses a plain chat: ${outcome.message}`,
      );
    }
    const checks: Sample[][] = [];
    const checkOf = (round: number): Sample[] =>
      (checks[round] ??= [
        ...(round ? [] : checkingSamples(template)),
        ...mixedSamples(template, 2 * round),
        ...(round ? mixedSamples(template, 2 * round + 1) : []),
      ]);
    // Chats that a result fails on are learnt from, and the next result is checked on new ones too.
    const tagFor = (use: (sample: Sample) => Sample): string => {
      const known = samples.map(use);
      for (let round = 0; ; round++) {
        const tagged = addTags(named.source, limits, known, (source) => compile(source, limits));
        known.push(...checkOf(round).map(use));
        const fault = faultOf(compile(tagged, definition.limits), known);
        if (!fault) return tagged;
        if (round === MOST_RETRIES) return badRequest(fault);
      }
    };
    // A mangled chat has no right mask. The derived one is followed there too if tags can do that.
    return (
      unlessRefused(() => tagFor((sample) => sample)) ??
      tagFor((sample) => (sample.isMangled ? { ...sample, mask: undefined } : sample))
    );
  });
  return result instanceof TemplateError ? badRequest(`${named.file} is left as it is: ${result.message}`) : result;
}
