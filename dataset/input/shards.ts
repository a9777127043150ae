// From the names on a command line to the files that they mean.
import type { Stats } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { join, relative } from "node:path";
import { statOf, unreadable } from "../../sources/disk.ts";

export interface Shard {
  /** A file, or "-" for standard input. */
  path: string;
  /** Absent for a stream. */
  size?: number;
  /** The folder that it was found in, unless it was named itself. */
  folder?: string;
}

/** Packings that we can't read are listed too, so that they fail aloud. Spark's `saveAsTextFile` gives no extension. */
const DATA = /\.(jsonl?|ndjson|[ct]sv|parquet|arrow)(\.(gz|zstd?|bz2|xz|lz4|snappy|deflate|zip))?$|^part-\d+/i;
/** What Spark, `datasets`, git, a desktop and our own runs keep beside the data. */
const BOOKKEEPING = new RegExp(
  [
    /\.(crc|chatc-incomplete)$/,
    /^_(SUCCESS|(common_)?metadata|(started|committed)_\w+)$/,
    /^(readme|licen[cs]e)(\.(md|txt))?$/,
    /^(dataset_infos?|dataset_dict|state)\.json$/,
    /^(\.(git\w*|cache|DS_Store|_.*)|__MACOSX|Thumbs\.db|desktop\.ini)$/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "i",
);
/** Hidden from Spark and `datasets`, or the copy that `datasets.map` leaves beside a saved dataset. */
const SET_APART = /^[._]|^cache-[0-9a-f]+(_\d+_of_\d+)?\.arrow$/;
const SPLIT = /(?<![a-z])(train|test|valid(ation)?|dev|eval)(?![a-z])/i;
const MAX_LISTED = 10;

const { compare: inNaturalOrder } = new Intl.Collator("en", { numeric: true });

function listed(names: string[]): string {
  const more = names.length - MAX_LISTED;
  return names.slice(0, MAX_LISTED).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

async function shardsIn(folder: string, stats: Stats, onNote?: (note: string) => void): Promise<Shard[]> {
  const shards: Shard[] = [];
  const passedOver: string[] = [];
  const visited = new Set<string>();
  const identify = ({ dev, ino }: Stats): string => `${dev}:${ino}`;

  async function visit(parent: string, parentStats: Stats): Promise<void> {
    visited.add(identify(parentStats));
    for (const name of (await readdir(parent).catch(unreadable(parent))).sort(inNaturalOrder)) {
      if (BOOKKEEPING.test(name)) continue;
      const path = join(parent, name);
      const stats = await statOf(path);
      const isFolder = stats?.isDirectory();
      // A link may lead back to a folder that was read.
      const isWanted = stats && isFolder ? !visited.has(identify(stats)) : DATA.test(name);
      if (!isWanted || SET_APART.test(name)) passedOver.push(relative(folder, path));
      else if (stats && isFolder) await visit(path, stats);
      else shards.push({ path, size: stats?.size, folder });
    }
  }

  await visit(folder, stats);
  if (!shards.length) {
    const has = passedOver.length ? ` It has ${listed(passedOver)}. To read one of these, name the file itself.` : "";
    throw new Error(`${folder} has no .jsonl, .json, .csv, .tsv, .parquet or .arrow file.${has}`);
  }
  if (passedOver.length) onNote?.(`Warning: in ${folder}, these are not read: ${listed(passedOver)}.`);
  const splits = new Set(shards.flatMap(({ path }) => SPLIT.exec(relative(folder, path))?.[0].toLowerCase() ?? []));
  if (splits.size > 1) onNote?.(`Warning: ${folder} has the splits ${listed([...splits])}. All go into one output.`);
  return shards;
}

/** Each path in its place, and a folder's data files in natural order. A missing one fails before any work is done. */
export async function findShards(paths: string[], onNote?: (note: string) => void): Promise<Shard[]> {
  if (paths.indexOf("-") !== paths.lastIndexOf("-")) throw new Error("Standard input can be read only once");
  const found: Shard[][] = [];
  for (const path of paths) {
    const stats = path === "-" ? undefined : await stat(path).catch(unreadable(path));
    if (stats?.isDirectory()) found.push(await shardsIn(path, stats, onNote));
    else found.push([{ path, size: stats?.isFile() ? stats.size : undefined }]);
  }
  return found.flat();
}
