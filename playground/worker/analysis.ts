// All that the page shows of a draft.

import { check } from "../../authoring/check/check.ts";
import type { Finding } from "../../authoring/check/finding.ts";
import { reasonIn } from "../../authoring/check/finding.ts";
import { withPortabilityFolded, worstFirst } from "../../authoring/check/order.ts";
import { type Change, changesBetween } from "../../authoring/diff/changes.ts";
import { type ExplainOptions, explain } from "../../authoring/explain.ts";
import { mapToSource } from "../../authoring/source-map.ts";
import { adapt } from "../../chat/adapt/adapt.ts";
import type { Change as AdaptChange, ChangeKind } from "../../chat/adapt/changes.ts";
import { describePath } from "../../chat/model/chat.ts";
import { parseReply } from "../../chat/reply/reply.ts";
import type { Range } from "../../chat/trace/tracer.ts";
import { moduleCode } from "../../compiler/bundle/module-code.ts";
import { compileDefinition } from "../../compiler/compile.ts";
import { buildTokenizer, type Parts } from "../../inference/tokenizer/build.ts";
import type { PromptTokenizer } from "../../inference/tokenizer/chat-tokenizer.ts";
import { attempt } from "../../runtime/attempt.ts";
import type { Request } from "../../runtime/chat/request.ts";
import type { Definition, Template } from "../../runtime/chat/template.ts";
import { TemplateError } from "../../runtime/errors.ts";
import { stringifyJson, toJson } from "../../runtime/json/dump.ts";
import { type Draft, definitionOf, requestFor, requestIn } from "./draft.ts";
import { usageOf } from "./module.ts";
import { type Segment, segmentsOf } from "./segments.ts";
import { type Tokens, tokensOf } from "./tokens.ts";

export interface Fault {
  /** The editor that it is in, if it has a place. */
  file?: string;
  line?: number;
  column?: number;
  message: string;
}

export interface Adaptation {
  /** Each with the field of the editor's request that it is about. */
  changes: { kind: ChangeKind; field: string }[];
  /** What the template makes of the request as it is, beside the adapted one's prompt. */
  unadapted: "same" | "other" | "refused";
  /** What the template is given, as JSON. */
  request: string;
}

export interface Analysis {
  findings: (Omit<Finding, "request"> & { request?: string })[];
  /** Those that the template reads from a request or its special tokens. */
  variables: string[];
  fault?: Fault;
  code?: string;
  /** A program that gets the prompt from the module. */
  usage?: string;
  /** What `adapt` did, if it is on. */
  adapted?: Adaptation;
  prompt?: { text: string; segments: Segment[]; isCut: boolean; typedTokens: Range[] };
  /** Set if there is a tokenizer and a prompt. */
  tokens?: Tokens | Fault;
  /** The reply's message, as JSON. */
  parsed?: string | Fault;
}

/** More would make the page slow. */
const MOST_SHOWN = { characters: 60_000, segments: 5000, findings: 100 };

const faultOf = (error: TemplateError): Fault => ({
  file: error.file,
  line: error.line,
  column: error.column,
  message: reasonIn(error),
});

/** For a view that can fail where the others don't. */
function orFault<Result>(work: () => Result): Result | Fault {
  const outcome = attempt(work);
  return outcome instanceof TemplateError ? faultOf(outcome) : outcome;
}

/** Unlike `JSON.stringify`, this writes long integers, `1.0` and ordered keys as they were read. */
const layOut = (value: unknown): string => toJson(value, false, 2, null, false) as string;

function adaptationOf(template: Template, given: Request, now: Date): [Request, Adaptation] {
  const changes: Adaptation["changes"] = [];
  const onChange = ({ kind, path }: AdaptChange): unknown => changes.push({ kind, field: describePath(path) });
  const request = adapt(template, given, { onChange });
  const [before, after] = [given, request].map((one) => attempt(() => template.apply(one, { now })));
  const unadapted = before === after ? "same" : before instanceof TemplateError ? "refused" : "other";
  return [request, { changes, unadapted, request: layOut(request).slice(0, MOST_SHOWN.characters) }];
}

function promptOf(
  definition: Definition,
  template: Template,
  request: Request,
  { tokenizer, now }: ExplainOptions,
): NonNullable<Analysis["prompt"]> {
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
  return { text, segments: segments.slice(0, MOST_SHOWN.segments), isCut, typedTokens: explained.typedTokens };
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
      const given = requestIn(draft);
      const now = new Date();
      const [request, adapted] = draft.adapts ? adaptationOf(template, given, now) : [given];
      analysis.adapted = adapted;
      const prompt = promptOf(definition, template, request, { tokenizer, now });
      analysis.prompt = prompt;
      analysis.usage = usageOf(draft);
      analysis.tokens = tokenizer && orFault(() => tokensOf(tokenizer, request, prompt.text, now));
      if (draft.reply) analysis.parsed = orFault(() => layOut(parseReply(template, draft.reply, given)));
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
      // The template sees the special tokens that the page shows and the module holds, and no others.
      const tokenizer = parts && buildTokenizer({ ...parts, specialTokens: {} }, definition, {});
      const { code, variables } = moduleCode(definition);
      return {
        template: tokenizer?.template ?? compileDefinition(definition),
        tokenizer,
        code: code.toString(),
        variables,
      };
    });
    const [report] = check(definition, { tokenizer: result instanceof TemplateError ? undefined : result.tokenizer });
    const listed = worstFirst(withPortabilityFolded(report.findings, "chatc check --portability lists them"));
    const findings = listed.slice(0, MOST_SHOWN.findings).map(({ request, ...finding }) => ({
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
