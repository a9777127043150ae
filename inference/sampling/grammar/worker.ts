// A thread that compiles grammars and works out their masks, while the engine's own thread computes logits.

import { answerParent } from "../../../workers/thread.ts";
import type { TokenTable } from "./constraint.ts";
import type { DraftRequest, GrammarDraft } from "./grammar-draft.ts";
import { uncompiledMatchers } from "./uncompiled.ts";
import { type Allowed, createMatchers, type Matchers, type Tags } from "./xgrammar.ts";

export interface GrammarMethods {
  /** Only the first call has `tokens`. */
  start(request: { reply: number; tags: Tags; tokens?: TokenTable; compiles: boolean }): Promise<Allowed>;
  check(request: { reply: number; token: number }): Promise<Allowed | undefined>;
  advance(request: { reply: number; token: number }): Promise<Allowed>;
  draft(request: DraftRequest & { reply: number }): Promise<GrammarDraft>;
  finish(reply: number): Promise<void>;
}

let matchers: Matchers;
let last: Promise<unknown> = Promise.resolve();
/** XGrammar prints why it fails, and then throws only an address or "Aborted". */
let complaint: string | undefined;
console.error = (line: unknown) => {
  complaint ??= /^\[FATAL\] \S+ (.*)/s.exec(String(line))?.[1];
};

/** Calls run in order, and none runs after one has failed. */
function inTurn<Result>(work: () => Result | Promise<Result>): Promise<Result> {
  const result = last.then(work).catch((error: unknown) => {
    throw new Error(complaint ?? (error instanceof Error ? error.message : "XGrammar gives no reason"));
  });
  last = result;
  return result;
}

answerParent<GrammarMethods>({
  start: ({ reply, tags, tokens, compiles }) =>
    inTurn(async () => {
      if (tokens) matchers = compiles ? await createMatchers(tokens) : uncompiledMatchers(tokens);
      return matchers.start(reply, tags);
    }),
  check: ({ reply, token }) => inTurn(() => matchers.check(reply, token)),
  advance: ({ reply, token }) => inTurn(() => matchers.advance(reply, token)),
  draft: ({ reply, ...request }) => inTurn(() => matchers.draft(reply, request)),
  finish: (reply) => inTurn(() => matchers.finish(reply)),
});
