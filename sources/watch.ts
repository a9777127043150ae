// Follows changes to templates and requests. It polls, since that also follows saves by rename, links, and network or container mounts.
import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const POLL_MILLISECONDS = 100;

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

/** Yields at once, and again after each change to `paths`. It ends only if there is no file to watch at the start. */
export async function* watchFiles(paths: string[]): AsyncGenerator<void> {
  let reported = await stampOf(paths);
  if (!reported) return;
  yield;
  for (let previous = reported; ; ) {
    await sleep(POLL_MILLISECONDS);
    const stamp = await stampOf(paths);
    // A save takes several steps, so wait until the files hold still.
    if (stamp !== reported && stamp === previous) {
      reported = stamp;
      yield;
    }
    previous = stamp;
  }
}
