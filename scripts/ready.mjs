// Makes a fresh clone ready to run: installs the packages if any is missing, and builds.
import { execSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
const { dependencies, devDependencies } = JSON.parse(readFileSync("package.json", "utf8"));
const installed = Object.keys({ ...dependencies, ...devDependencies }).every((name) =>
  existsSync(`node_modules/${name}/package.json`),
);

// The newest SDKs, which only the tests use, would have npm warn on Node 20.
if (!installed) execSync("npm ci --include=dev --ignore-scripts --loglevel=error", { stdio: ["ignore", 2, 2] });
await import("./build.mjs");
