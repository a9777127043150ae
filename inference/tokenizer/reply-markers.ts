// Which of a tokenizer's tokens make the structure of a reply.
import { withStandIns } from "../../chat/reply/format/stand-ins.ts";
import { literalsIn, type ReplyFormat } from "../../chat/reply/format/tree.ts";
import { type AddedToken, looksLikeMarker } from "./added-tokens.ts";
import type { Vocabulary } from "./vocabulary.ts";

export interface ReplyMarkers {
  /** The text of each marker's token, by id. */
  tokens: Map<number, string>;
  /** The format with a stand-in for each of them. */
  format: ReplyFormat;
  /** The special tokens that the format doesn't hold, which are left out of a reply. */
  hidden: Set<number>;
}

type HasVocabulary = { vocabulary: Vocabulary };

const known = new WeakMap<Vocabulary, WeakMap<ReplyFormat, ReplyMarkers>>();

function findMarkers({ added }: Vocabulary, format: ReplyFormat): ReplyMarkers {
  const spelled = [...literalsIn(format), ...format.endings.first, ...format.endings.all].join("\0");
  const isHeld = ({ content }: AddedToken): boolean => spelled.includes(content);
  const markers = added.filter((token) => looksLikeMarker(token) && isHeld(token));
  const tokens = new Map(markers.map(({ id, content }) => [id, content]));
  const hidden = new Set(added.filter((token) => token.special && !isHeld(token)).map(({ id }) => id));
  return { tokens, hidden, format: withStandIns(format, [...tokens.values()]) };
}

export function replyMarkers({ vocabulary }: HasVocabulary, format: ReplyFormat): ReplyMarkers {
  const byFormat = known.get(vocabulary) ?? new WeakMap();
  const markers = byFormat.get(format) ?? findMarkers(vocabulary, format);
  known.set(vocabulary, byFormat.set(format, markers));
  return markers;
}

/** The added tokens, special or not, that the format's literals and endings hold. */
export function markerTokens(tokenizer: HasVocabulary, format: ReplyFormat): Map<number, string> {
  return replyMarkers(tokenizer, format).tokens;
}
