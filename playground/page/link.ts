// The state in an address's fragment, which a browser sends to no server.
import { deflateSync, Inflate, strFromU8, strToU8 } from "fflate";
import { DEFAULT_STATE, type State, TABS } from "./state.ts";

/** A stranger's link may unpack to any size. */
const MOST_BYTES = 8e6;
const PIECE = 1024;

export function linkTo(state: State): string {
  const packed = strFromU8(deflateSync(strToU8(JSON.stringify(state))), true);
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
export async function readLink(fragment: string): Promise<State | undefined> {
  if (fragment.length < 2) return undefined;
  const given = JSON.parse(
    await unpack(strToU8(atob(fragment.slice(1).replaceAll("-", "+").replaceAll("_", "/")), true)),
  );
  const pairs = Object.entries(DEFAULT_STATE).map(([key, usual]) => [
    key,
    fits(given[key], usual) ? given[key] : usual,
  ]);
  const state: State = Object.fromEntries(pairs);
  return TABS.includes(state.tab) ? state : { ...state, tab: DEFAULT_STATE.tab };
}
