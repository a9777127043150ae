import { setTimeout } from "node:timers/promises";

/** Waits for `condition`. The deadline only ends a hang, so it leaves room for a busy machine. */
export async function until(condition, what = String(condition)) {
  for (const deadline = Date.now() + 60_000; !(await condition()); await setTimeout(10)) {
    if (Date.now() > deadline) throw new Error(`Timed out waiting until ${what}`);
  }
}
