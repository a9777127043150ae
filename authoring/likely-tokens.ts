// Without a tokenizer, a template's control tokens are told from where it prints its markers.
import { markersIn } from "../chat/probe/markers.ts";
import type { AddedToken } from "../inference/tokenizer/added-tokens.ts";
import { ControlTokenRules, replyTexts, sampleTexts, toolTexts } from "../inference/tokenizer/control-tokens.ts";
import { PromptGuard } from "../inference/tokenizer/guard.ts";
import { textOf } from "../inference/tokenizer/template-text.ts";
import { Markers, probersOf } from "../inference/tokenizer/turn-tokens.ts";
import { definitionOf, type Template } from "../runtime/chat/template.ts";

const FLAGS = { control: false, special: false, normalized: false, single_word: false, lstrip: false, rstrip: false };

/**
 * The guard of a tokenizer whose control tokens are the template's special tokens, its markers with a bar, and those
 * that frame a turn, a reply or a result. A placeholder in its prose, such as `<function-name>`, is none.
 */
export function likelyGuard(template: Template): PromptGuard {
  const probers = probersOf(template);
  const [replies, samples, tools] = [replyTexts, sampleTexts, toolTexts].map((question) =>
    probers.flatMap((prober) => prober.learn(question)),
  );
  const special = Object.values(definitionOf(template).specialTokens ?? {}).filter(
    (token) => typeof token === "string" && token.trim(),
  );
  const markers = [...textOf(template).literals, ...replies, ...samples, ...tools].flatMap(markersIn);
  const added = [...new Set([...special, ...markers])].map(
    (content, id): AddedToken => ({ ...FLAGS, id, content, control: special.includes(content) }),
  );
  const finder = new Markers(added);
  const framing = [
    ...replies.flatMap((text) => finder.in(text)),
    ...[...samples, ...tools].flatMap((text) => finder.atEdgesOf(text)),
  ];
  const listed = [
    ...framing.map(({ content }) => content),
    ...markers.filter((marker) => /^.[|｜]|[|｜].$/.test(marker)),
  ];
  return new PromptGuard(template, new ControlTokenRules(template, added, { listed }));
}
