// How much of the machine an engine takes unless it is told.
import { memoryBytes } from "./machine.ts";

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
  const bytes = Math.min(memoryBytes() / 4, onCpu ? Number.POSITIVE_INFINITY : GPU_CACHE_BYTES);
  return Math.min(bytes / bytesPerToken, onCpu ? CPU_CACHE_TOKENS : GPU_CACHE_TOKENS);
}
