// How much of the machine an engine takes unless it is told.
import { readFileSync } from "node:fs";
import { availableParallelism, cpus, totalmem } from "node:os";
import { posix } from "node:path";

const CPU_CACHE_TOKENS = 16_384;
const GPU_CACHE_TOKENS = 65_536;
/** ONNX Runtime doesn't tell how much memory a GPU has. */
const GPU_CACHE_BYTES = 4e9;

/** The budget has a recurrent state for every so many tokens. Between these, states take half of it. */
const TOKENS_PER_STATE = { fewest: 16, most: 1024 };

/** What the keys and values of a token take, and the recurrent states of a sequence. */
export interface CacheCosts {
  bytesPerToken: number;
  bytesPerState: number;
}

/** How many tokens and recurrent states the cache's budget holds. */
export function cacheCapacity(
  { bytesPerToken, bytesPerState }: CacheCosts,
  budget: number | undefined,
  onCpu: boolean,
): { tokens: number; states: number } {
  const { fewest, most } = TOKENS_PER_STATE;
  const tokensPerState = Math.min(Math.max(bytesPerState / bytesPerToken, fewest), most);
  const tokens = cacheTokens(bytesPerToken + bytesPerState / tokensPerState, budget, onCpu);
  return { tokens, states: Math.floor(tokens / tokensPerState) };
}

function cacheTokens(bytesPerToken: number, budget: number | undefined, onCpu: boolean): number {
  if (budget !== undefined) return budget / bytesPerToken;
  const memory = Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY);
  const bytes = Math.min(memory / 4, onCpu ? Number.POSITIVE_INFINITY : GPU_CACHE_BYTES);
  return Math.min(bytes / bytesPerToken, onCpu ? CPU_CACHE_TOKENS : GPU_CACHE_TOKENS);
}

function readOrEmpty(path: string): string {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return "";
  }
}

/** The cores' worth of time that this process's control groups allow. Node 20 doesn't count it. */
export function cpuQuota(root = "/"): number {
  const read = (...parts: string[]): string => readOrEmpty(posix.join(root, "sys/fs/cgroup", ...parts));
  const limits = [`${read("cpu/cpu.cfs_quota_us")} ${read("cpu/cpu.cfs_period_us")}`];
  const own = /^0::(.*)$/m.exec(readOrEmpty(posix.join(root, "proc/self/cgroup")))?.[1] ?? "/";
  const names = own.split("/");
  for (const depth of names.keys()) limits.push(read(...names.slice(0, depth + 1), "cpu.max"));
  const shares = limits.map((limit) => limit.split(/\s+/).map(Number)).map(([quota, period]) => quota / period);
  return Math.min(...shares.filter((share) => share > 0));
}

/** ONNX Runtime's own choice, 0, is the machine's physical cores, even those that this process may not use. */
export function defaultThreads(): number {
  const allowed = Math.max(1, Math.min(availableParallelism(), Math.floor(cpuQuota())));
  return allowed < cpus().length ? allowed : 0;
}
