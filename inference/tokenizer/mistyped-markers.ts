// A GGUF file may type a template's markers as ordinary tokens. They would be encoded in pieces, which the model was
// not trained on and which anyone could write, and they would end no reply.
import { markersIn } from "../../chat/probe/markers.ts";
import { definitionOf, type Template } from "../../runtime/chat/template.ts";
import type { AddedToken } from "./added-tokens.ts";
import { sampleTexts } from "./control-tokens.ts";
import { IdList } from "./id-list.ts";
import { textOf } from "./template-text.ts";
import { probersOf, turnBoundaries } from "./turn-tokens.ts";
import type { Vocabulary } from "./vocabulary.ts";

/**
 * Those of `candidates` that should be added tokens. A token that bounds a turn, or is one such as `bos_token`, is
 * special. Any other that the template prints counts if merges can't make it, since it is then no part of ordinary text.
 */
export function mistypedMarkers(template: Template, vocabulary: Vocabulary, candidates: AddedToken[]): AddedToken[] {
  const ids = new IdList();
  const isMerged = ({ id, content }: AddedToken): boolean => {
    vocabulary.appendIds(content, false, ids);
    return ids.take().includes(id);
  };
  const markers = candidates.filter((token) => markersIn(token.content)[0] === token.content || !isMerged(token));
  if (!markers.length) return [];
  const named = Object.values(definitionOf(template).specialTokens ?? {});
  const samples = probersOf(template).flatMap((prober) => prober.learn(sampleTexts));
  const text = [...textOf(template).literals, ...samples, ...named].join("\n");
  const printed = markers.filter(
    (token) => text.includes(token.content) && !vocabulary.added.some(({ id }) => id === token.id),
  );
  const boundaries = printed.length ? turnBoundaries(template, [...vocabulary.added, ...printed]) : [];
  return printed.flatMap((token) => {
    const special = boundaries.includes(token) || named.includes(token.content);
    return special || !isMerged(token) ? { ...token, special, control: special } : [];
  });
}
