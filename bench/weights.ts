// What chatc weighs in a user's bundle and on a user's disk. The benchmark prints these, and a test holds their limits.
import { execFileSync } from "node:child_process";
import { cpSync, lstatSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { build, type Plugin } from "esbuild";
import manifest from "../package.json" with { type: "json" };

const ROOT = fileURLToPath(new URL("..", import.meta.url));

/** Without what `npm run` passes on, which would point another npm at this checkout. */
export const outsideNpm = (): NodeJS.ProcessEnv =>
  Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^npm_(package|lifecycle|config_local)/.test(name)),
  );

export const gzippedSize = (code: string): number => gzipSync(code, { level: 9 }).length;

/** A minified bundle of `contents`, which imports the built package by its name and `templateModule` as "template". */
export async function userBundle(contents: string, platform: "browser" | "node", templateModule = ""): Promise<string> {
  const template: Plugin = {
    name: "template",
    setup(plugin) {
      plugin.onResolve({ filter: /^template$/ }, ({ path }) => ({ path, namespace: "template" }));
      plugin.onLoad({ filter: /./, namespace: "template" }, () => ({ contents: templateModule }));
    },
  };
  const { outputFiles } = await build({
    stdin: { contents, resolveDir: ROOT },
    // A page must carry the dependencies that it uses, and a program for Node finds them installed.
    external: Object.keys({ ...(platform === "node" && manifest.dependencies), ...manifest.peerDependencies }),
    plugins: [template],
    platform,
    format: "esm",
    bundle: true,
    minify: true,
    write: false,
    logLevel: "error",
  });
  return outputFiles[0].text;
}

/** A page's code that holds a compiled module, adapts requests to it and parses its replies. */
export const chatBundle = (templateModule: string): Promise<string> =>
  userBundle(
    'export { default } from "template"; export { adapt, parseReply } from "chatc";',
    "browser",
    templateModule,
  );

/** Packs the present build with `npm pack`, and installs that file in the project in `folder`. */
export function installTarball(folder: string): void {
  const npm = (cwd: string, ...args: string[]): string =>
    execFileSync("npm", args, { cwd, env: outsideNpm(), encoding: "utf8", stdio: "pipe" });
  // Packing the checkout itself would build again, under whatever is using dist/.
  const copy = mkdtempSync(join(tmpdir(), "chatc-pack-"));
  try {
    for (const path of [...manifest.files, "README.md", "LICENSE"]) {
      cpSync(join(ROOT, path), join(copy, path), { recursive: true });
    }
    writeFileSync(join(copy, "package.json"), JSON.stringify({ ...manifest, scripts: undefined }));
    const tarball = npm(copy, "pack", "--silent", "--pack-destination", folder).trim();
    npm(folder, "install", "--prefer-offline", "--no-audit", "--no-fund", `./${tarball}`);
  } finally {
    rmSync(copy, { recursive: true });
  }
}

/** As `du` counts: whole blocks, and a file with two names once. */
export function diskUsage(folder: string): number {
  const files = readdirSync(folder, { recursive: true, encoding: "utf8" }).map((name) => lstatSync(join(folder, name)));
  const sizes = new Map(files.map(({ ino, blocks, size }) => [ino, Math.max(blocks * 512, size)]));
  return [...sizes.values()].reduce((sum, size) => sum + size, 0);
}
