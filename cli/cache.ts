import type { Command } from "commander";
import type { CachedModel } from "../inference/onnx/graph-cache-list.ts";
import { cacheFolder } from "../sources/cache-folder.ts";
import { counted } from "./counted.ts";

const importCache = (): Promise<typeof import("../inference/onnx/graph-cache-list.ts")> =>
  import("../inference/onnx/graph-cache-list.ts");

const megabytes = (bytes: number): string =>
  `${(bytes / 1e6).toLocaleString("en-US", { minimumFractionDigits: 1, maximumFractionDigits: 1 })} MB`;
/** A path may hold characters that a terminal would obey. */
const sourceOf = ({ sources }: CachedModel): string => sources.join(" + ").replace(/\p{Cc}/gu, "?") || "unknown";

async function list(): Promise<void> {
  const models = (await importCache()).listCache();
  for (const model of models) {
    const { id, bytes, precision = "", isInUse } = model;
    console.log(
      `${id} ${megabytes(bytes).padStart(12)}  ${precision.padEnd(9)}  ${sourceOf(model)}${isInUse ? "  (in use)" : ""}`,
    );
  }
  const total = models.reduce((sum, { bytes }) => sum + bytes, 0);
  console.log(`${counted(models.length, "converted model")}, ${megabytes(total)}, in ${cacheFolder()}`);
}

async function remove(names: string[], { all }: { all?: true }, command: Command): Promise<void> {
  if (Boolean(all) === names.length > 0) command.error("error: give either the models to remove or --all");
  const { isNamed, listCache, removeCached } = await importCache();
  const models = listCache();
  const unknown = names.find((name) => !models.some((model) => isNamed(model, name)));
  if (unknown !== undefined)
    throw new Error(`The cache has nothing named ${unknown}. \`chatc cache\` lists what it has.`);
  const kept: string[] = [];
  for (const model of models.filter((one) => all || names.some((name) => isNamed(one, name)))) {
    if (removeCached(model)) console.log(`Removed ${model.id}, ${megabytes(model.bytes)}, of ${sourceOf(model)}`);
    else kept.push(model.id);
  }
  if (kept.length) throw new Error(`Kept what a running process uses: ${kept.join(", ")}`);
}

export function addCache(program: Command): void {
  const cache = program
    .command("cache")
    .description("list the converted weights that are kept on disk, or remove them");
  cache
    .command("list", { isDefault: true })
    .alias("ls")
    .description("list them, with their sizes and sources")
    .action(list);
  cache
    .command("remove")
    .alias("rm")
    .description("remove some or all; a model is converted again when it is next loaded")
    .argument("[models...]", "ids or sources, as the list shows them")
    .option("--all", "remove all the converted weights")
    .action(remove);
}
