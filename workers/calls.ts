// Calling the methods of another thread or process. The first call sets it up, so its result says ready or failed.
import { errorOf, type Failure, failureOf } from "./failure.ts";

/** `M` is an object of functions that take one argument at most. */
export type Methods<M> = Record<keyof M, (argument: never) => unknown>;

export interface Call<M> {
  call: number;
  method: keyof M;
  value: unknown;
}

export type Return = { returned: number; value?: unknown; error?: Failure };

export async function answer<M extends Methods<M>>(methods: M, { call, method, value }: Call<M>): Promise<Return> {
  try {
    return { returned: call, value: await methods[method](value as never) };
  } catch (error) {
    return { returned: call, error: failureOf(error) };
  }
}

export abstract class Caller<M extends Methods<M>> {
  /** Why the other side has ended, if it has. */
  ended: Error | undefined;
  readonly #waiting = new Map<number, { resolve(value: unknown): void; reject(error: Error): void }>();
  #lastCall = 0;

  protected abstract send(call: Call<M>): void;

  get unanswered(): number {
    return this.#waiting.size;
  }

  call<Name extends keyof M>(method: Name, ...[value]: Parameters<M[Name]>): Promise<Awaited<ReturnType<M[Name]>>> {
    return new Promise((resolve, reject) => {
      if (this.ended) throw this.ended;
      this.send({ call: ++this.#lastCall, method, value });
      this.#waiting.set(this.#lastCall, { resolve, reject });
    });
  }

  /** A message that answers no call is passed over. */
  protected receive({ returned, value, error }: Return): void {
    const waiting = this.#waiting.get(returned);
    this.#waiting.delete(returned);
    if (error) waiting?.reject(errorOf(error));
    else waiting?.resolve(value);
  }

  /** Calls in progress, and later ones, fail with the first reason. */
  protected end(reason: Error): void {
    this.ended ??= reason;
    for (const { reject } of this.#waiting.values()) reject(this.ended);
    this.#waiting.clear();
  }
}
