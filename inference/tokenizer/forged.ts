// For routes that hand on a prompt as text, which the next program tokenizes with no idea of who wrote what.

import { describePath } from "../../chat/model/chat.ts";
import { markersIn } from "../../chat/probe/markers.ts";
import { replyFormat } from "../../chat/reply/learn/format.ts";
import type { Trace } from "../../chat/trace/trace.ts";
import type { Request } from "../../runtime/chat/request.ts";
import { definitionOf, type Template } from "../../runtime/chat/template.ts";
import type { Path } from "../../runtime/values/origin.ts";
import type { AddedToken, Guard } from "./added-tokens.ts";
import type { PromptTokenizer } from "./chat-tokenizer.ts";
import { ControlTokenRules, replyTexts, sampleTexts, toolTexts } from "./control-tokens.ts";
import { someString } from "./cues.ts";
import { tokenWith } from "./declared-tokens.ts";
import { PromptGuard } from "./guard.ts";
import { textOf } from "./template-text.ts";
import { probersOf, turnBoundaries } from "./turn-tokens.ts";

export interface Forgery {
  /** In the caller's own request, also where `adapt` has moved the text. */
  path: Path;
  /** The path as a message spells it: `messages[2].content`. */
  field: string;
  token: string;
}

/** No prose or code is spelled with these, so such a marker is a token wherever a template names it. */
const TOKEN_LOOK = /[|｜▁◁]|^\[\/?[A-Z_]{4,}\]$|^<\/?[a-z]+[_:][\w:]+>$|^<\/?think>$/;
const PLACEHOLDER = /=|-|^\[[a-z]+\]$/;
const HTML_NAMES =
  "a article b body br button code data details div em h[1-6] head header hr html i img input label li main object ol " +
  "option output p param pre script search section source span strong style summary table td th title tr u ul video audio";
const HTML_TAG = new RegExp(`^</?(${HTML_NAMES.replaceAll(" ", "|")})/?>$`, "i");

const tokenOf = (content: string, special: boolean): AddedToken => ({
  ...tokenWith(0, content, { special }),
  control: special,
});

/** The tokens that a template's model is likely to have, for want of its tokenizer. */
function tokensNamedBy(template: Template): AddedToken[] {
  const probers = probersOf(template);
  const variables = Object.values(definitionOf(template).specialTokens ?? {}).map(String);
  const special = new Set(variables.filter((text) => markersIn(text)[0] === text));
  const samples = probers.flatMap((prober) => [...prober.learn(sampleTexts), ...prober.learn(toolTexts)]);
  const printed = new Set([...textOf(template).literals, ...samples].flatMap(markersIn));
  const candidates = [...printed].filter((text) => !special.has(text)).map((text) => tokenOf(text, false));
  const read = probers.flatMap((prober) => [...prober.learn(replyTexts), ...prober.learn(replyFormat).endings.all]);
  const boundaries = turnBoundaries(template, candidates).map(({ content }) => content);
  // Instructions hold placeholders too, such as <function-name>, which are neither structure nor tokens.
  const structure = new Set([...read.flatMap(markersIn), ...boundaries]);
  const isToken = ({ content }: AddedToken): boolean =>
    TOKEN_LOOK.test(content) || (structure.has(content) && !PLACEHOLDER.test(content) && !HTML_TAG.test(content));
  return [...[...special].map((text) => tokenOf(text, true)), ...candidates.filter(isToken)];
}

const bareGuards = new WeakMap<Template, PromptGuard>();

function bareGuardOf(template: Template): PromptGuard {
  const known = bareGuards.get(template);
  if (known) return known;
  const tokens = tokensNamedBy(template);
  const listed = tokens.map(({ content }) => content);
  const guard = new PromptGuard(template, new ControlTokenRules(template, tokens, { listed }));
  bareGuards.set(template, guard);
  return guard;
}

/** Whether a normalizer changes more than the spaces, and so may make a token of a text that doesn't spell one. */
function isRespelled(text: string, { vocabulary }: PromptTokenizer): boolean {
  const normal = vocabulary.normalize(text);
  return normal !== text && normal.replaceAll("▁", " ").trim() !== text.replaceAll("▁", " ").trim();
}

/**
 * The first guarded token in a request's prompt that its author may not write. `traced` saves a rendering, if the
 * caller has the request's trace.
 */
export function findForgery(
  model: PromptTokenizer | Template,
  request: Request,
  traced?: Pick<Trace, "text" | "spans">,
): Forgery | undefined {
  const guard = "encoder" in model ? model.guard : bareGuardOf(model);
  const mayBeRespelled = (): boolean => "encoder" in model && someString(request, (text) => isRespelled(text, model));
  if (guard.isInert(request) && !mayBeRespelled()) return undefined;
  const { text, findForger } = traced
    ? { text: traced.text, findForger: guard.forgerFinder(request, traced) }
    : guard.render(request);
  let first: Forgery | undefined;
  const note: Guard = (start, end, token) => {
    const path = first ? undefined : findForger(start, end, token)?.field();
    if (path) first = { path, field: describePath(path), token };
    return true;
  };
  guard.finder.split(text, note);
  if (!first && "encoder" in model && isRespelled(text, model)) model.encoder.layOut(text, note);
  return first;
}
