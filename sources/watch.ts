// `chatc render --watch`. It polls, since that also follows saves by rename, links, and network or container mounts.
import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describeFailure } from "../sources/failure.ts";

const POLL_MILLISECONDS = 100;
const CLEAR_SCREEN = "\x1b[2J\x1b[3J\x1b[H";

/** The file itself, or the files of a model's folder that a template can come from. */
async function filesAt(path: string): Promise<string[]> {
  const folders = [path, join(path, "additional_chat_templates")];
  const lists = await Promise.all(
    folders.map(async (folder) => (await readdir(folder).catch(() => [])).map((name) => join(folder, name))),
  );
  return [path, ...lists.flat().filter((file) => /\.(jinja|json|gguf)$/i.test(file))];
}

async function stampOf(paths: string[]): Promise<string> {
  const files = (await Promise.all(paths.map(filesAt))).flat();
  const stamps = files.map(async (file) => {
    const stats = await stat(file).catch(() => undefined);
    return stats?.isFile() ? [file, stats.ino, stats.size, stats.mtimeMs, stats.ctimeMs] : [];
  });
  return (await Promise.all(stamps)).flat().join();
}

async function show(render: () => Promise<string>, paths: string[]): Promise<void> {
  const result = await render().catch((error: unknown) => new Error(describeFailure(error)));
  if (process.stdout.isTTY) process.stdout.write(CLEAR_SCREEN);
  if (typeof result === "string") process.stdout.write(result);
  else console.error(`chatc: ${result.message}`);
  console.error(`\n--- ${new Date().toTimeString().slice(0, 8)} Watching ${paths.join(" and ")}. Ctrl-C stops.`);
}

/** Prints what `render` gives now and after each change to `paths`, until the process is ended. */
export async function watch(paths: string[], render: () => Promise<string>): Promise<never> {
  let shown = await stampOf(paths);
  if (!shown)
    throw new Error(`--watch needs a template or a request on this disk, and found none at ${paths.join(" or ")}`);
  await show(render, paths);
  for (let previous = shown; ; ) {
    await sleep(POLL_MILLISECONDS);
    const stamp = await stampOf(paths);
    // A save takes several steps, so wait until the files hold still.
    if (stamp !== shown && stamp === previous) {
      shown = stamp;
      await show(render, paths);
    }
    previous = stamp;
  }
}
