import { readFileSync, rmSync, writeFileSync } from "node:fs";

/** A file with none of chatc's own code is a bundled package, or passes on exports. Its map would only take room. */
export function removeIdleMaps({ outputs }) {
  const isOwn = ([input, { bytesInOutput }]) => bytesInOutput && input.endsWith(".ts");
  for (const [path, { inputs }] of Object.entries(outputs)) {
    if (!path.endsWith(".js") || Object.entries(inputs).some(isOwn)) continue;
    rmSync(`${path}.map`);
    writeFileSync(path, readFileSync(path, "utf8").replace(/^\/\/# sourceMappingURL=.*\n/m, ""));
  }
}
