import { ModelError } from "../../../workers/model-error.ts";
import { Thread } from "../../../workers/thread.ts";
import type { TokenTable } from "./constraint.ts";
import type { DraftRequest, GrammarDraft } from "./grammar-draft.ts";
import type { GrammarMethods } from "./worker.ts";
import { type Allowed, grammarKey, KEPT_GRAMMARS, type Tags } from "./xgrammar.ts";

const ENTRY = { source: "inference/sampling/grammar/worker.ts", built: "dist/grammar-worker.js" };
/** For a compilation or a mask. A schema can ask for work that has no practical end. */
const PATIENCE_SECONDS = 60;

export const keyOf = ({ tag, exactTag, salt }: Tags): string => grammarKey(exactTag ?? tag, salt);

/** A thread with one vocabulary. One that compiles serves one grammar at a time, to any number of replies. */
export class GrammarThread extends Thread<GrammarMethods> {
  readonly tokensKey: string;
  readonly replies = new Set<number>();
  /** The keys of those that it has compiled and kept. The last is the one that it serves. */
  grammars: string[] = [];
  idleSince = 0;
  #unsent: TokenTable | undefined;
  #starting = 0;

  constructor(
    tokens: TokenTable,
    readonly compiles: boolean,
  ) {
    super(ENTRY);
    this.tokensKey = tokens.key;
    this.#unsent = tokens;
    this.worker.unref();
  }

  get isStarting(): boolean {
    return this.#starting > 0;
  }

  start(reply: number, tags: Tags): Promise<Allowed> {
    const tokens = this.#unsent;
    this.#unsent = undefined;
    this.replies.add(reply);
    const key = keyOf(tags);
    this.grammars = [...this.grammars.filter((other) => other !== key), key].slice(-KEPT_GRAMMARS);
    this.#starting++;
    return this.#watched(this.call("start", { reply, tags, tokens, compiles: this.compiles })).finally(
      () => this.#starting--,
    );
  }

  check(reply: number, token: number): Promise<Allowed | undefined> {
    return this.#watched(this.call("check", { reply, token }));
  }

  advance(reply: number, token: number): Promise<Allowed> {
    return this.#watched(this.call("advance", { reply, token }));
  }

  draft(reply: number, request: DraftRequest): Promise<GrammarDraft> {
    return this.#watched(this.call("draft", { reply, ...request }));
  }

  finish(reply: number): void {
    this.replies.delete(reply);
    // Whoever comes next must not wait for a compilation that nobody wants.
    if (!this.replies.size && this.compiles && this.isStarting) this.stop();
    else this.call("finish", reply).catch((error: Error) => this.stop(error));
    this.idleSince = performance.now();
  }

  /** Only this gives WebAssembly's memory back. */
  stop(reason: Error = new Error("its thread was stopped")): void {
    if (this.ended) return;
    this.end(reason);
    this.worker.terminate();
  }

  async #watched<Result>(call: Promise<Result>): Promise<Result> {
    const giveUp = (): void => this.stop(new Error(`it takes over ${PATIENCE_SECONDS} seconds`));
    const timer = setTimeout(giveUp, PATIENCE_SECONDS * 1000);
    try {
      return await call;
    } catch (error) {
      this.stop(error as Error);
      const reason = (error as Error).message;
      throw new ModelError("unsupported", `The reply's grammar can't be used: ${reason}. Simplify its schemas.`);
    } finally {
      clearTimeout(timer);
    }
  }
}
