// The fastest tokenizers, which are Rust libraries called from Python.
import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";

export const RUST_PEERS = ["fastokens", "gigatoken", "tokenizers"] as const;
export type RustPeer = (typeof RUST_PEERS)[number];

export const PEERS_PYTHON: string | undefined = process.env.CHATC_BENCH_PYTHON || undefined;
export const PEERS_NEEDED = "`CHATC_BENCH_PYTHON` names no Python with the packages in bench/requirements.txt";

/** What one of the benchmark's Python scripts prints, in a new process. */
export function runPython<Result>(python: string, script: URL, args: string[]): Result {
  // Without -I, measures/tokenize.py would stand in for Python's own module of that name.
  return JSON.parse(execFileSync(python, ["-I", fileURLToPath(script), ...args], { encoding: "utf8" }));
}

/** rust_peers.py says what the files are. */
export function runPeer<Result>(peer: RustPeer, files: string[]): Result {
  return runPython(PEERS_PYTHON as string, new URL("rust_peers.py", import.meta.url), [peer, ...files]);
}
