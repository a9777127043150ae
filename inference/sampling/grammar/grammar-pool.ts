// Compiling blocks a thread for up to seconds, and the result can't leave it. So compiled grammars in use never share a
// thread. The replies for which none comes free share one that compiles nothing.
import type { Constraint, TokenTable } from "./constraint.ts";
import type { DraftRequest, GrammarDraft } from "./grammar-draft.ts";
import { GrammarThread, keyOf } from "./grammar-thread.ts";
import type { Allowed, Tags } from "./xgrammar.ts";

/** Each holds a copy of the vocabulary. */
const MOST_THREADS = 8;
/** More at once would take the cores from the model. */
const MOST_COMPILING = 3;
const MOST_WAIT_MS = 500;

interface Waiting {
  reply: number;
  tags: Tags;
  tokens: TokenTable;
  resolve(first: Promise<Allowed>): void;
}

/** Lends threads to the replies of one model, each known by a number. */
export class GrammarPool {
  #threads: GrammarThread[] = [];
  /** They compile nothing. There is one for each table of tokens in use. */
  #shared: GrammarThread[] = [];
  /** Oldest first. */
  #waiting: Waiting[] = [];

  /**
   * The tokens that may start a reply. It never settles for one that finishes while it waits for a thread. Without masks
   * the same draws give other tokens, so a reply that `isSeeded` waits for as long as it takes.
   */
  start(reply: number, { tag, exactTag, tokens }: Constraint, salt = "", isSeeded = false): Promise<Allowed> {
    const tags = { tag: JSON.stringify(tag), exactTag: exactTag && JSON.stringify(exactTag), salt };
    return new Promise((resolve) => {
      const waiting = { reply, tags, tokens: tokens as TokenTable, resolve };
      this.#waiting.push(waiting);
      this.#admit();
      if (!isSeeded && this.#waiting.includes(waiting)) setTimeout(() => this.#startUncompiled(waiting), MOST_WAIT_MS);
    });
  }

  /** If not, its masks allow nearly all, and each token needs `check`. */
  isCompiled(reply: number): boolean {
    return this.#threadOf(reply)?.compiles === true;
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
    for (const thread of this.#idle([...this.#threads, ...this.#shared]))
      if (performance.now() - thread.idleSince >= milliseconds) thread.stop();
  }

  #threadOf(reply: number): GrammarThread | undefined {
    return [...this.#threads, ...this.#shared].find(({ replies }) => replies.has(reply));
  }

  #idle(threads = this.#threads): GrammarThread[] {
    return threads.filter(({ replies, ended }) => !replies.size && !ended);
  }

  #admit(): void {
    this.#waiting = this.#waiting.filter(({ reply, tags, tokens, resolve }) => {
      const thread = this.#threadFor(tags, tokens);
      if (thread) resolve(thread.start(reply, tags).finally(() => this.#admit()));
      return !thread;
    });
  }

  #startUncompiled(waiting: Waiting): void {
    if (!this.#waiting.includes(waiting)) return;
    this.#waiting = this.#waiting.filter((other) => other !== waiting);
    const { reply, tags, tokens, resolve } = waiting;
    this.#shared = this.#shared.filter(({ replies, ended }) => replies.size || !ended);
    const running = this.#shared.find(({ tokensKey, ended }) => tokensKey === tokens.key && !ended);
    const thread = running ?? new GrammarThread(tokens, false);
    if (!running) this.#shared.push(thread);
    resolve(thread.start(reply, tags));
  }

  #threadFor(tags: Tags, tokens: TokenTable): GrammarThread | undefined {
    const key = keyOf(tags);
    const fits = ({ tokensKey, ended }: GrammarThread): boolean => tokensKey === tokens.key && !ended;
    const idle = this.#idle();
    const ready =
      this.#threads.find((thread) => fits(thread) && thread.grammars.at(-1) === key) ??
      idle.find((thread) => fits(thread) && thread.grammars.includes(key));
    if (ready) return ready;
    if (this.#threads.filter(({ isStarting }) => isStarting).length >= MOST_COMPILING) return undefined;
    if (idle.some(fits)) return idle.find(fits);
    if (this.#threads.length >= MOST_THREADS) idle[0]?.stop();
    this.#threads = this.#threads.filter(({ replies, ended }) => replies.size || !ended);
    if (this.#threads.length >= MOST_THREADS) return undefined;
    this.#threads.push(new GrammarThread(tokens, true));
    return this.#threads.at(-1);
  }
}
