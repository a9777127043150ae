// All that knows XGrammar. It needs nothing of Node, and is meant for a thread of its own: it blocks, and sets globals.
import type * as XGrammar from "@mlc-ai/web-xgrammar";
import type { TokenTable } from "../../engine/job.ts";
import { banMalformed } from "./utf8-guard.ts";

/** One bit for each token, set if it may come next. */
export type Allowed = Int32Array;

/** Follows replies through their grammars. After a call has thrown, the WebAssembly's state can't be trusted. */
export interface Matchers {
  /** `tag` is a structural tag, as JSON. */
  start(reply: number, tag: string): Promise<Allowed>;
  advance(reply: number, token: number): Promise<Allowed>;
  finish(reply: number): void;
}

export const KEPT_GRAMMARS = 16;

/** The package is a UMD script that is marked as a module. Given a `location`, it asks for nothing of CommonJS. */
async function loadXGrammar(): Promise<typeof XGrammar> {
  const scope = globalThis as { location?: { href: string }; xgrammar?: typeof XGrammar };
  scope.location ??= { href: import.meta.url };
  await import("@mlc-ai/web-xgrammar");
  return scope.xgrammar as typeof XGrammar;
}

export async function createMatchers({ bytes, ends, endTokens }: TokenTable): Promise<Matchers> {
  const { GrammarCompiler, GrammarMatcher, TokenizerInfo } = await loadXGrammar();
  const tokens = Array.from(ends, (end, id) => bytes.subarray(ends[id - 1] ?? 0, end));
  // The binding takes bytes for a string, which is the only way to give it a part of a character as it is.
  const strings = tokens as unknown as string[];
  // A mask has whole words, whose spare bits XGrammar may set unless they are padding to it.
  const size = Math.ceil(tokens.length / 32) * 32;
  const tokenizer = await TokenizerInfo.createTokenizerInfo(strings, "raw", false, size, endTokens);
  // Its own cache has no bound.
  const compiler = await GrammarCompiler.createGrammarCompiler(tokenizer, false);
  /** The least recently used comes first. */
  const grammars = new Map<string, XGrammar.CompiledGrammar>();
  const matchers = new Map<number, XGrammar.GrammarMatcher>();

  return {
    async start(reply, tag) {
      const grammar = grammars.get(tag) ?? (await compiler.compileStructuralTag(tag));
      grammars.delete(tag);
      for (const [oldTag, old] of [...grammars.set(tag, grammar)].slice(0, -KEPT_GRAMMARS)) {
        grammars.delete(oldTag);
        old.dispose();
      }
      const matcher = await GrammarMatcher.createGrammarMatcher(grammar);
      matchers.set(reply, matcher);
      return matcher.getNextTokenBitmask();
    },
    async advance(reply, token) {
      const matcher = matchers.get(reply);
      if (!matcher?.acceptToken(token)) throw new Error(`it allowed the token ${token}, and then refused it`);
      const allowed = await matcher.getNextTokenBitmask();
      banMalformed(allowed, tokens, token);
      return allowed;
    },
    finish(reply) {
      matchers.get(reply)?.dispose();
      matchers.delete(reply);
    },
  };
}
