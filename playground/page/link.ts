// The state in an address's fragment, which a browser sends to no server.
import { deflateSync, Inflate, strFromU8, strToU8 } from "fflate";
import { DEFAULT_STATE, type Start, type State, TABS } from "./state.ts";

/** A stranger's link may unpack to any size. */
const MOST_BYTES = 8e6;
const PIECE = 1024;
/** Chromium opens no address of over 2 MiB. */
const MOST_PACKED_BYTES = 1.5e6;

/** It throws for a state whose link wouldn't open. */
export function linkTo(state: State): string {
  const bytes = strToU8(JSON.stringify(state));
  const packed = bytes.length > MOST_BYTES ? undefined : strFromU8(deflateSync(bytes), true);
  if (!packed || packed.length > MOST_PACKED_BYTES)
    throw new Error("This is too much for a link, so a reload would lose your latest edits. Shorten the longest text.");
  return `#${btoa(packed).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "")}`;
}

function unpack(packed: Uint8Array): Promise<string> {
  const pieces: BlobPart[] = [];
  let size = 0;
  const inflate = new Inflate((piece) => {
    size += piece.length;
    pieces.push(piece as BlobPart);
  });
  for (let start = 0; start < packed.length; start += PIECE) {
    inflate.push(packed.subarray(start, start + PIECE), start + PIECE >= packed.length);
    if (size > MOST_BYTES) throw new Error("The link holds too much");
  }
  return new Blob(pieces).text();
}

/** Whether a value has the form of the default's. Each list or object in the state holds only strings. */
function fits(value: unknown, usual: unknown): boolean {
  if (typeof value !== typeof usual || value === null || Array.isArray(value) !== Array.isArray(usual)) return false;
  return typeof value !== "object" || Object.values(value).every((item) => typeof item === "string");
}

/** Undefined for an address with no fragment. It rejects for one that is damaged. */
export async function readLink(fragment: string, { source }: Start = {}): Promise<State | undefined> {
  if (fragment.length < 2) return undefined;
  const given = JSON.parse(
    await unpack(strToU8(atob(fragment.slice(1).replaceAll("-", "+").replaceAll("_", "/")), true)),
  );
  const pairs = Object.entries(DEFAULT_STATE).map(([key, usual]) => [
    key,
    fits(given[key], usual) ? given[key] : usual,
  ]);
  const state: State = Object.fromEntries(pairs);
  // A link may name the source of `chatc playground` by its path.
  for (const key of ["tokenizer", "model"] as const) if (state[key] === source?.argument) state[key] = source.label;
  return TABS.includes(state.tab) ? state : { ...state, tab: DEFAULT_STATE.tab };
}
