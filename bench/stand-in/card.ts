// Puts ONNX Runtime's real CUDA provider in a folder, over libraries that stand in for a card.
import { execFileSync } from "node:child_process";
import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { PYTHON } from "../engines/rival.ts";

const PROVIDER = "libonnxruntime_providers_cuda.so";
const RUNTIME = "libonnxruntime.so.1";
/** The fields of `counts` in card.c. The first four are in bytes. */
const COUNTS = ["capacity", "taken", "toDevice", "toHost", "copiesToHost", "invalidLaunches"] as const;

export type Counts = Record<(typeof COUNTS)[number], number>;

/** Gives the folder that has the libraries. There is no cuDNN among them, so a node that needs it fails. */
export function buildCard(home: string): string {
  const manifest = createRequire(import.meta.url).resolve("onnxruntime-node/package.json");
  const { version } = JSON.parse(readFileSync(manifest, "utf8"));
  const folder = join(home, version);
  mkdirSync(folder, { recursive: true });
  const run = (program: string, ...flags: string[]): string =>
    execFileSync(program, flags, { cwd: folder, encoding: "utf8" });

  if (!existsSync(join(folder, RUNTIME))) {
    run(PYTHON, "-m", "pip", "download", "--no-deps", "--only-binary=:all:", `onnxruntime-gpu==${version}`);
    const [wheel] = readdirSync(folder).filter((name) => name.endsWith(".whl"));
    run("unzip", "-joq", wheel, `*/${PROVIDER}`, "*/libonnxruntime_providers_shared.so");
    rmSync(join(folder, wheel));
    // ONNX Runtime looks for providers beside its own library, so the binding is given a copy of that here.
    copyFileSync(join(dirname(manifest), "bin/napi-v6/linux/x64", RUNTIME), join(folder, RUNTIME));
  }

  const imports = run("nm", "-D", "--undefined-only", PROVIDER).match(/(?<= U )(__)?cu\w+/g) ?? [];
  const successes = imports.map((name) => `__attribute__((weak)) int ${name}() { return 0; }\n`);
  writeFileSync(join(folder, "successes.c"), successes.join(""));
  const source = fileURLToPath(new URL("card.c", import.meta.url));
  run("cc", "-shared", "-fPIC", "-O1", "-o", "libcard.so", source, "successes.c");
  // Each library that the provider names is empty, but for its version and a link to the stand-in.
  for (const name of run("readelf", "-d", PROVIDER).match(/libcu[\w.]+/g) ?? []) {
    writeFileSync(join(folder, "versions"), `${name} {};`);
    const flags = "-Wl,--version-script=versions,--no-as-needed";
    run("cc", "-shared", "-o", name, flags, "-L.", "-lcard", "-xc", "/dev/null");
  }
  return folder;
}

/** The environment in which a process finds an empty card of `capacity` bytes. */
export function emptyCard(folder: string, countsFile: string, capacity: number): NodeJS.ProcessEnv {
  writeFileSync(countsFile, new BigUint64Array(COUNTS.length).with(0, BigInt(capacity)));
  return { ...process.env, LD_LIBRARY_PATH: folder, STAND_IN_COUNTS: countsFile, ORT_DISABLE_TELEMETRY: "1" };
}

/** For a process that runs in that environment. */
export function readCounts(): Counts {
  const bytes = readFileSync(process.env.STAND_IN_COUNTS as string);
  return Object.fromEntries(COUNTS.map((name, at) => [name, Number(bytes.readBigUInt64LE(8 * at))])) as Counts;
}
