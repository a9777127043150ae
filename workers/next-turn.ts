/** Resolves after the messages that are waiting have been handled. */
export const nextTurn = (): Promise<void> => new Promise((resolve) => setImmediate(resolve));
