// biome-ignore lint/suspicious/noExplicitAny: the caller's functions declare their own parameters
export type UserFunction = (...args: any[]) => unknown;

/** What the caller adds to the language. */
export interface Extensions {
  /** Called with the filtered value, the positional arguments, and an object of keyword arguments if there are any. */
  filters?: Record<string, UserFunction>;
  /** Values that every render sees. The functions among them can be called. */
  globals?: Record<string, unknown>;
}

/** What the render in progress was given beside its variables. */
export const environment: { extensions: Extensions; now: Date | undefined } = { extensions: {}, now: undefined };
