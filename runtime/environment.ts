// biome-ignore lint/suspicious/noExplicitAny: the caller's functions declare their own parameters
export type UserFunction = (...args: any[]) => unknown;

/** What the caller adds to the language. */
export interface Extensions {
  /** Each gets the filtered value, the positional arguments, and an object of any keyword arguments. */
  filters?: Record<string, UserFunction>;
  /** Values and functions that every render sees. */
  globals?: Record<string, unknown>;
}

/** What the render in progress was given beside its variables. */
export const environment: { extensions: Extensions; now: Date | undefined } = { extensions: {}, now: undefined };
