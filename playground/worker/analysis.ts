// All that the page shows of a draft.
import { check } from "../../authoring/check/check.ts";
import type { Finding } from "../../authoring/check/finding.ts";
import { reasonIn } from "../../authoring/check/finding.ts";
import { type Change, changesBetween } from "../../authoring/diff/changes.ts";
import { explain } from "../../authoring/explain.ts";
import { mapToSource } from "../../authoring/source-map.ts";
import { parseReply } from "../../chat/reply/reply.ts";
import { moduleCode } from "../../compiler/bundle/module-code.ts";
import { compileDefinition } from "../../compiler/compile.ts";
import { buildTokenizer, type Parts } from "../../inference/tokenizer/build.ts";
import type { PromptTokenizer } from "../../inference/tokenizer/chat-tokenizer.ts";
import { attempt } from "../../runtime/attempt.ts";
import type { Request } from "../../runtime/chat/request.ts";
import type { Definition, Template } from "../../runtime/chat/template.ts";
import { TemplateError } from "../../runtime/errors.ts";
import { stringifyJson } from "../../runtime/json/dump.ts";
import { type Draft, definitionOf, requestFor } from "./draft.ts";
import { type Segment, segmentsOf } from "./segments.ts";

export interface Fault {
  /** The editor that it is in, if it has a place. */
  file?: string;
  line?: number;
  column?: number;
  message: string;
}

export interface Tokens {
  count: number;
  /** How many the assistant generates, or why that can't be told. */
  trained: number | string;
  shown: { id: number; text: string; isTrained: boolean }[];
}

export interface Analysis {
  findings: (Omit<Finding, "request"> & { request?: string })[];
  /** Those that the template reads from a request or its special tokens. */
  variables: string[];
  fault?: Fault;
  code?: string;
  prompt?: { text: string; segments: Segment[]; isCut: boolean };
  tokens?: Tokens;
  /** The reply's message, as JSON. */
  parsed?: string;
}

/** More would make the page slow. */
const MOST_SHOWN = { characters: 60_000, segments: 5000, tokens: 4000, findings: 100 };

const faultOf = (error: TemplateError): Fault => ({
  file: error.file,
  line: error.line,
  column: error.column,
  message: reasonIn(error),
});

function tokensOf(tokenizer: PromptTokenizer, request: Request): Tokens {
  const masked = attempt(() => tokenizer.encode(request, { mask: true }));
  const { ids, mask } = masked instanceof TemplateError ? tokenizer.encode(request) : masked;
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  const shown = ids.slice(0, MOST_SHOWN.tokens).map((id, index) => ({
    id,
    text: decoder.decode(tokenizer.vocabulary.bytesOf(id)),
    isTrained: mask?.[index] === 1,
  }));
  return { count: ids.length, trained: mask ? mask.filter(Boolean).length : reasonIn(masked as TemplateError), shown };
}

function promptOf(
  definition: Definition,
  template: Template,
  request: Request,
  tokenizer?: PromptTokenizer,
): Analysis["prompt"] {
  const now = new Date();
  const explained = explain(template, request, { tokenizer, now });
  const { text } = explained;
  const mapped = attempt(() => mapToSource(definition, request, { now }));
  const places = "places" in mapped && mapped.text === text ? mapped.places : [];
  const segments = segmentsOf(
    explained,
    places,
    definition.sources[0].source,
    Math.min(text.length, MOST_SHOWN.characters),
  );
  const isCut = text.length > MOST_SHOWN.characters || segments.length > MOST_SHOWN.segments;
  return { text, segments: segments.slice(0, MOST_SHOWN.segments), isCut };
}

interface Compiled {
  key: string;
  findings: Analysis["findings"];
  result: { template: Template; tokenizer?: PromptTokenizer; code: string; variables: string[] } | TemplateError;
}

export class Workbench {
  #parts: Parts | undefined;
  #ownControls: boolean[] = [];
  #compiled: Compiled | undefined;

  useTokenizer(parts: Parts): void {
    this.#parts = parts;
    this.#ownControls = parts.vocabulary.added.map(({ control }) => control);
    this.#compiled = undefined;
  }

  analyze(draft: Draft): Analysis {
    const definition = definitionOf(draft);
    const { findings, result } = this.#compile(definition);
    if (result instanceof TemplateError) return { findings, variables: [], fault: faultOf(result) };
    const { template, tokenizer, code, variables } = result;
    const analysis: Analysis = { findings, variables, code };
    const stop = attempt(() => {
      const request = requestFor(template, draft);
      analysis.prompt = promptOf(definition, template, request, tokenizer);
      analysis.tokens = tokenizer && tokensOf(tokenizer, request);
      if (draft.reply) analysis.parsed = JSON.stringify(parseReply(template, draft.reply, request), null, 2);
    });
    return stop instanceof TemplateError ? { ...analysis, fault: faultOf(stop) } : analysis;
  }

  /** Typing in the request doesn't check the template again. */
  #compile(definition: Definition): Compiled {
    const key = JSON.stringify(definition);
    if (this.#compiled?.key === key) return this.#compiled;
    const parts = this.#parts;
    // Each template makes control tokens of its own turns' markers.
    for (const [index, token] of parts?.vocabulary.added.entries() ?? []) token.control = this.#ownControls[index];
    const result = attempt(() => {
      const tokenizer = parts && buildTokenizer(parts, definition, { specialTokens: definition.specialTokens });
      const { code, variables } = moduleCode(definition);
      return {
        template: tokenizer?.template ?? compileDefinition(definition),
        tokenizer,
        code: code.toString(),
        variables,
      };
    });
    const [report] = check(definition, { tokenizer: result instanceof TemplateError ? undefined : result.tokenizer });
    const findings = report.findings.slice(0, MOST_SHOWN.findings).map(({ request, ...finding }) => ({
      ...finding,
      request: request && stringifyJson(request, false),
    }));
    this.#compiled = { key, findings, result };
    return this.#compiled;
  }
}

/** The two templates' prompts for the draft's request. */
export function compare(draft: Draft): { changes?: Change[]; fault?: Fault } {
  const outcome = attempt(() => {
    const [a, b] = (["template", "other"] as const).map((which) => {
      const template = compileDefinition(definitionOf(draft, which));
      return template.apply(requestFor(template, draft)).slice(0, MOST_SHOWN.characters);
    });
    return changesBetween(a, b);
  });
  return outcome instanceof TemplateError ? { fault: faultOf(outcome) } : { changes: outcome };
}
