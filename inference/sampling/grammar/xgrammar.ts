// All that runs XGrammar. It needs nothing of Node, and is meant for a thread of its own: it blocks, and sets globals.
import type * as XGrammar from "@mlc-ai/web-xgrammar";
import type { TokenTable } from "./constraint.ts";
import { ExactCheck } from "./exact-check.ts";
import { type DraftRequest, draftOf, type GrammarDraft } from "./grammar-draft.ts";
import { Recognizer } from "./recognizer.ts";
import { TokenTrie } from "./token-trie.ts";
import { banMalformed } from "./utf8-guard.ts";

/** One bit for each token, set if it may come next. */
export type Allowed = Int32Array;

/** A constraint's structural tags, as JSON. */
export interface Tags {
  tag: string;
  exactTag?: string;
  /** A compiled grammar starts sooner, which would tell one caller of another's schemas, so each salt has its own. */
  salt?: string;
}

/** JSON has no line break of its own. */
export const grammarKey = (tag: string, salt = ""): string => `${tag}\n${salt}`;

/** Follows replies through their grammars. After a call has thrown, the WebAssembly's state can't be trusted. */
export interface Matchers {
  start(reply: number, tags: Tags): Promise<Allowed>;
  /** Undefined if the exact grammar takes the token, which must then be given to `advance`. Else what is still allowed. */
  check(reply: number, token: number): Allowed | undefined;
  advance(reply: number, token: number): Promise<Allowed>;
  draft(reply: number, request: DraftRequest): GrammarDraft;
  finish(reply: number): void;
}

interface Place {
  matcher: XGrammar.GrammarMatcher;
  exact: ExactCheck | undefined;
  allowed: Allowed;
}

export const KEPT_GRAMMARS = 16;

/** The package is a UMD script that is marked as a module. Given a `location`, it asks for nothing of CommonJS. */
export async function loadXGrammar(): Promise<typeof XGrammar> {
  const scope = globalThis as { location?: { href: string }; xgrammar?: typeof XGrammar };
  scope.location ??= { href: import.meta.url };
  const loaded = (await import("@mlc-ai/web-xgrammar")) as typeof XGrammar & { default?: typeof XGrammar };
  // A bundler may have made a CommonJS module of it.
  return scope.xgrammar ?? loaded.default ?? loaded;
}

/** Gives a matcher for a structural tag, as JSON, and keeps the tags that it has compiled last. */
async function compilerFor(
  { GrammarCompiler, GrammarMatcher, TokenizerInfo }: typeof XGrammar,
  tokens: Uint8Array[],
  endTokens: number[],
): Promise<(tag: string, salt?: string) => Promise<XGrammar.GrammarMatcher>> {
  // The binding takes bytes for a string, which is the only way to give it a part of a character as it is.
  const strings = tokens as unknown as string[];
  // A mask has whole words, whose spare bits XGrammar may set unless they are padding to it.
  const size = Math.ceil(tokens.length / 32) * 32;
  const tokenizer = await TokenizerInfo.createTokenizerInfo(strings, "raw", false, size, endTokens);
  // Its own cache has no bound.
  const compiler = await GrammarCompiler.createGrammarCompiler(tokenizer, false);
  /** The least recently used comes first. */
  const grammars = new Map<string, XGrammar.CompiledGrammar>();
  return async (tag, salt) => {
    const key = grammarKey(tag, salt);
    const grammar = grammars.get(key) ?? (await compiler.compileStructuralTag(tag));
    grammars.delete(key);
    for (const [oldKey, old] of [...grammars.set(key, grammar)].slice(0, -KEPT_GRAMMARS)) {
      grammars.delete(oldKey);
      old.dispose();
    }
    return GrammarMatcher.createGrammarMatcher(grammar);
  };
}

export async function createMatchers(table: TokenTable): Promise<Matchers> {
  const { bytes, ends, endTokens } = table;
  const xgrammar = await loadXGrammar();
  const tokens = Array.from(ends, (end, id) => bytes.subarray(ends[id - 1] ?? 0, end));
  const matchTokens = await compilerFor(xgrammar, tokens, endTokens);
  const trie = new TokenTrie(table);
  const places = new Map<number, Place>();

  return {
    async start(reply, { tag, exactTag, salt }) {
      const matcher = await matchTokens(tag, salt);
      const exact = exactTag === undefined ? undefined : new ExactCheck(new Recognizer(JSON.parse(exactTag)), trie);
      const allowed = await matcher.getNextTokenBitmask();
      places.set(reply, { matcher, exact, allowed });
      return allowed;
    },
    check(reply, token) {
      const { exact, allowed } = places.get(reply) as Place;
      return exact?.take(token, allowed) === false ? allowed : undefined;
    },
    async advance(reply, token) {
      const place = places.get(reply);
      if (!place?.matcher.acceptToken(token)) throw new Error(`it allowed the token ${token}, and then refused it`);
      place.allowed = await place.matcher.getNextTokenBitmask();
      banMalformed(place.allowed, trie, token);
      return place.allowed;
    },
    draft: (reply, request) => draftOf((places.get(reply) as Place).matcher, trie, request),
    finish(reply) {
      places.get(reply)?.matcher.dispose();
      places.delete(reply);
    },
  };
}
