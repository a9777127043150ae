// `chatc render --watch`.
import { describeFailure } from "../sources/failure.ts";
import { watchFiles } from "../sources/watch.ts";
import type { Warn } from "./render.ts";

const CLEAR_SCREEN = "\x1b[2J\x1b[3J\x1b[H";

/** Prints what `render` gives now and after each change to `paths`, until the process is ended. */
export async function printOnChange(paths: string[], render: (warn: Warn) => Promise<string>): Promise<never> {
  for await (const _ of watchFiles(paths)) {
    // Warnings wait until the screen is cleared.
    const warnings: string[] = [];
    const [result] = await Promise.allSettled([render((warning) => warnings.push(warning))]);
    if (process.stdout.isTTY) process.stdout.write(CLEAR_SCREEN);
    for (const warning of warnings) console.error(`chatc: Warning: ${warning}`);
    if (result.status === "fulfilled") process.stdout.write(result.value);
    else console.error(`chatc: ${describeFailure(result.reason)}`);
    console.error(`\n--- ${new Date().toTimeString().slice(0, 8)} Watching ${paths.join(" and ")}. Ctrl-C stops.`);
  }
  throw new Error(`--watch needs a template or a request on this disk, and found none at ${paths.join(" or ")}`);
}
