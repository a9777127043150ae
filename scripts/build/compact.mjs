import { readFileSync, writeFileSync } from "node:fs";
import { transform } from "esbuild";

/** chatc's own names are kept, for its stack traces. */
function isMostlyPackages({ inputs, bytes }) {
  const foreign = Object.entries(inputs).filter(([path]) => path.includes("node_modules/"));
  return foreign.reduce((sum, [, { bytesInOutput }]) => sum + bytesInOutput, 0) > 0.7 * bytes;
}

/**
 * Takes the whitespace out of all but what `kept` imports. That would also remove the annotations by which a user's
 * bundler drops unused calls, and those matter where a page's weight does.
 */
export async function compact({ outputs }, kept) {
  const reached = new Set(kept);
  for (const path of reached)
    for (const { path: other, external } of outputs[path].imports) if (!external) reached.add(other);
  const others = Object.keys(outputs).filter((path) => !reached.has(path));
  for (const path of others) {
    const { code } = await transform(readFileSync(path, "utf8"), {
      minifyWhitespace: true,
      minifyIdentifiers: isMostlyPackages(outputs[path]),
      format: "esm",
      lineLimit: 200,
      target: "node20",
    });
    writeFileSync(path, code);
  }
}
