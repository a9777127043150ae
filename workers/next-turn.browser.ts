import type * as InNode from "./next-turn.ts";

const { port1, port2 } = new MessageChannel();
const waiting: (() => void)[] = [];
port1.onmessage = () => waiting.shift()?.();

/** A timer would wait 4 ms, and in a hidden tab a second. */
export const nextTurn: typeof InNode.nextTurn = () =>
  new Promise((resolve) => {
    waiting.push(resolve);
    port2.postMessage(undefined);
  });
