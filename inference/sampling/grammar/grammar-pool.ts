// Compiling blocks a thread for up to seconds, and the result can't leave it. So grammars in use never share a thread.
import type { Constraint, TokenTable } from "./constraint.ts";
import type { DraftRequest, GrammarDraft } from "./grammar-draft.ts";
import { GrammarThread, keyOf } from "./grammar-thread.ts";
import type { Allowed, Tags } from "./xgrammar.ts";

/** Each holds a copy of the vocabulary. */
const MOST_THREADS = 8;

interface Waiting {
  reply: number;
  tags: Tags;
  tokens: TokenTable;
  resolve(first: Promise<Allowed>): void;
}

/** Lends threads to the replies of one model, each known by a number. */
export class GrammarPool {
  #threads: GrammarThread[] = [];
  /** Oldest first, and none passes another. */
  #waiting: Waiting[] = [];

  /** The tokens that may start a reply. It never settles for one that finishes while it waits for a thread. */
  start(reply: number, { tag, exactTag, tokens }: Constraint, salt = ""): Promise<Allowed> {
    const tags = { tag: JSON.stringify(tag), exactTag: exactTag && JSON.stringify(exactTag), salt };
    return new Promise((resolve) => {
      this.#waiting.push({ reply, tags, tokens: tokens as TokenTable, resolve });
      this.#admit();
    });
  }

  /** Undefined if the exact grammar takes `token`. Else the tokens to pick from instead. */
  check(reply: number, token: number): Promise<Allowed | undefined> {
    return (this.#threadOf(reply) as GrammarThread).check(reply, token);
  }

  /** The tokens that may follow `token`. */
  advance(reply: number, token: number): Promise<Allowed> {
    return (this.#threadOf(reply) as GrammarThread).advance(reply, token);
  }

  draft(reply: number, request: DraftRequest): Promise<GrammarDraft> {
    return (this.#threadOf(reply) as GrammarThread).draft(reply, request);
  }

  finish(reply: number): void {
    this.#waiting = this.#waiting.filter((waiting) => waiting.reply !== reply);
    this.#threadOf(reply)?.finish(reply);
    this.#admit();
  }

  /** Ends the threads that nothing has used for that long. */
  expire(milliseconds: number): void {
    for (const thread of this.#idle()) if (performance.now() - thread.idleSince >= milliseconds) thread.stop();
  }

  #threadOf(reply: number): GrammarThread | undefined {
    return this.#threads.find(({ replies }) => replies.has(reply));
  }

  #idle(): GrammarThread[] {
    return this.#threads.filter(({ replies, ended }) => !replies.size && !ended);
  }

  #admit(): void {
    while (this.#waiting.length) {
      const [next] = this.#waiting;
      const thread = this.#threadFor(next);
      if (!thread) return;
      this.#waiting.shift();
      next.resolve(thread.start(next.reply, next.tags));
    }
  }

  #threadFor({ tags, tokens }: Waiting): GrammarThread | undefined {
    const key = keyOf(tags);
    const fits = ({ tokensKey, ended }: GrammarThread): boolean => tokensKey === tokens.key && !ended;
    const idle = this.#idle();
    const ready =
      this.#threads.find((thread) => fits(thread) && thread.grammars.at(-1) === key) ??
      idle.find((thread) => fits(thread) && thread.grammars.includes(key)) ??
      idle.find(fits);
    if (ready) return ready;
    if (this.#threads.length >= MOST_THREADS) idle[0]?.stop();
    this.#threads = this.#threads.filter(({ replies, ended }) => replies.size || !ended);
    if (this.#threads.length >= MOST_THREADS) return undefined;
    this.#threads.push(new GrammarThread(tokens));
    return this.#threads.at(-1);
  }
}
