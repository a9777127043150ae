// Compiles the tokenizer's kernel to WebAssembly with AssemblyScript.
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { basename } from "node:path";

const FOLDER = new URL("../../inference/tokenizer/kernel/", import.meta.url);
const PACKAGES = new URL("../../node_modules/", import.meta.url);
const FLAGS = ["-O3", "--runtime", "stub", "--importMemory", "--noExportMemory", "--noAssert", "--use", "abort="];

/** Stands for heap.ts. */
const HEAP = `
export type Int = i32;
@inline export function byteAt(at: Int): Int { return load<u8>(at); }
@inline export function unitAt(at: Int): Int { return load<u16>(at); }
@inline export function intAt(at: Int): Int { return load<i32>(at); }
@inline export function fourBytesAt(at: Int): Int { return load<i32>(at, 0, 1); }
@inline export function setByte(at: Int, value: Int): void { store<u8>(at, value); }
@inline export function setUnit(at: Int, value: Int): void { store<u16>(at, value); }
@inline export function setInt(at: Int, value: Int): void { store<i32>(at, value); }
@inline export function copyBytes(to: Int, from: Int, size: Int): void { memory.copy(to, from, size); }
@inline export function zeroBytes(at: Int, size: Int): void { memory.fill(at, 0, size); }
@inline export function lesser(left: Int, right: Int): Int { return min<i32>(left, right); }
@inline export function multiply(left: Int, right: Int): Int { return left * right; }
@inline export function leadingZeros(value: Int): Int { return clz<i32>(value); }`;

/** AssemblyScript writes an import with neither `type` nor an extension, and `@inline` outside its comment. */
function sourceOf(name) {
  if (name === "heap.ts") return HEAP;
  return readFileSync(new URL(name, FOLDER), "utf8")
    .replaceAll("type Int", "Int")
    .replaceAll('.ts";', '";')
    .replace(/@inline\s+\*\//g, "*/ @inline");
}

async function compile(sources) {
  const { main } = await import("assemblyscript/asc");
  let binary;
  const { error, stderr } = await main(["index.ts", "--outFile", "kernel.wasm", ...FLAGS], {
    readFile: (path) => sources[basename(path)] ?? null,
    writeFile: (_, contents) => {
      binary = contents;
    },
    listFiles: () => [],
  });
  if (error) throw new Error(`The kernel doesn't compile to WebAssembly:\n${stderr}`);
  return binary;
}

/** The compiler takes seconds to start, so its result is kept. */
async function binaryOfKernel() {
  const sources = Object.fromEntries(readdirSync(FOLDER).map((name) => [name, sourceOf(name)]));
  const { version } = JSON.parse(readFileSync(new URL("assemblyscript/package.json", PACKAGES), "utf8"));
  const hash = createHash("sha256").update(JSON.stringify([sources, FLAGS, version]));
  const cache = new URL(".cache/chatc/", PACKAGES);
  const file = new URL(`kernel-${hash.digest("hex")}.wasm`, cache);
  if (!existsSync(file)) {
    const draft = new URL(`${file}.${process.pid}`);
    mkdirSync(cache, { recursive: true });
    writeFileSync(draft, await compile(sources));
    renameSync(draft, file);
  }
  return readFileSync(file, "base64");
}

let binary;

/** An esbuild plugin that fills in kernel/binary.ts. */
export const kernelBinary = {
  name: "kernel-binary",
  setup(bundler) {
    bundler.onLoad({ filter: /[\\/]kernel[\\/]binary\.ts$/ }, async () => {
      binary ??= binaryOfKernel();
      return { contents: `export const BINARY = "${await binary}";` };
    });
  },
};
