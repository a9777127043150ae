// What this process may use of its machine.
import { readFileSync } from "node:fs";
import { availableParallelism, cpus, totalmem } from "node:os";
import { posix } from "node:path";

export const memoryBytes = (): number => Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY);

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
