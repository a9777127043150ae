// What a job holds of a grammar. The public types reach this file, so it must not need Node's types.
import type { StructuralTag } from "../../../chat/reply/constraints.ts";

/** A vocabulary, as a grammar sees it. */
export interface TokenTable {
  /** Equal for two tables of one model if they are. */
  key: string;
  /** Every token's, in the order of their ids. A token with none is never allowed. */
  bytes: Uint8Array;
  /** By id, where a token's bytes end. */
  ends: Uint32Array;
  /** These are allowed only where the grammar may end. */
  endTokens: number[];
}

export interface Constraint {
  tag: StructuralTag;
  /** Set if `tag` leaves out what is slow to compile. Each token must fit this one too, which only `Recognizer` reads. */
  exactTag?: StructuralTag;
  /** A server has its own. */
  tokens?: TokenTable;
  /** It only steadies calls that the model chooses to make, so the reply may do without it if a server refuses it. */
  isOptional?: boolean;
}
