// The playground as static files: the built page, and the packages that its workers load.
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { dirname, extname, join, posix } from "node:path";
import { packagePath, resolveFrom } from "../compiler/bundle/package-path.ts";

export interface SiteFile {
  type: string;
  bytes: Uint8Array<ArrayBuffer>;
}

/** These let WebAssembly use threads. */
export const ISOLATION = {
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-embedder-policy": "require-corp",
};

const TYPES: Record<string, string> = {
  ".html": "text/html; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".json": "application/json",
  ".wasm": "application/wasm",
  ".txt": "text/plain; charset=utf-8",
};
const ROOTS = [
  "index.html",
  "playground.css",
  "playground.js",
  "playground-worker.js",
  "playground-runtime.js",
  "inference.browser.js",
  "BUNDLED-LICENSES.txt",
];
/** A worker has no import map, so each package is given a name beside the workers, and has the files that it loads itself. */
const PACKAGES: Record<string, { name: string; file: string; beside?: string[] }> = {
  "@huggingface/tokenizers": { name: "tokenizers.js", file: "tokenizers.mjs" },
  "image-meta": { name: "image-meta.js", file: "index.mjs" },
  "onnxruntime-web/wasm": {
    name: "ort-cpu.js",
    file: "ort.wasm.bundle.min.mjs",
    beside: ["ort-wasm-simd-threaded.wasm"],
  },
  "onnxruntime-web/webgpu": {
    name: "ort-gpu.js",
    file: "ort.webgpu.bundle.min.mjs",
    beside: ["ort-wasm-simd-threaded.asyncify.wasm"],
  },
};
const REFERENCE = /(?:\bfrom ?|\bimport ?\(?|new URL\()"([^"\n]+)"/g;
const SOURCE_MAP = /^\/\/# sourceMappingURL=.*\n/m;

/** By path. A package that isn't installed is left out, and the page says what to install when it needs it. */
export async function readSite(): Promise<Map<string, SiteFile>> {
  const site = new Map<string, SiteFile>();
  const add = (name: string, bytes: Uint8Array<ArrayBuffer>): unknown =>
    site.set(name, { type: TYPES[extname(name)], bytes });
  add("start.json", new TextEncoder().encode("{}"));
  const reached = new Set(ROOTS);
  for (const name of reached) {
    const text = await readFile(packagePath(`dist/${name}`), "utf8");
    const linked = text.replace(REFERENCE, (reference, target: string) => {
      if (/^\.\.?\/[\w./-]+\.js$/.test(target)) reached.add(posix.join(posix.dirname(name), target));
      if (!Object.hasOwn(PACKAGES, target)) return reference;
      return reference.replace(target, `./${posix.relative(posix.dirname(name), `chunks/${PACKAGES[target].name}`)}`);
    });
    add(name, new TextEncoder().encode(linked.replace(SOURCE_MAP, "")));
  }
  for (const [specifier, { name, file, beside = [] }] of Object.entries(PACKAGES)) {
    const folder = resolveFrom(import.meta.url, specifier)?.replace(/[^\\/]*$/, "");
    if (!folder) continue;
    add(`chunks/${name}`, await readFile(folder + file));
    for (const other of beside) add(`chunks/${other}`, await readFile(folder + other));
  }
  return site;
}

export async function writeSite(folder: string): Promise<void> {
  for (const [name, { bytes }] of await readSite()) {
    await mkdir(dirname(join(folder, name)), { recursive: true });
    await writeFile(join(folder, name), bytes);
  }
}
