import { buffer } from "node:stream/consumers";
import type { Request } from "../chat/index.ts";
import { parseJson } from "../runtime/json/parse.ts";
import { dictPairs, makeDict } from "../runtime/values/dict.ts";
import { isDict } from "../runtime/values/kinds.ts";
import { readText } from "../sources/disk.ts";
import { decodeText } from "../sources/text.ts";

async function readStandardInput(label: string): Promise<string> {
  if (process.stdin.isTTY) console.error("Type the request as JSON, then Ctrl-D.");
  return decodeText(await buffer(process.stdin), label);
}

/** A request from a file, or from standard input for "-". A bare list is taken as its messages. */
export async function readRequest(file: string, overrides: Partial<Request> = {}): Promise<Request> {
  const label = file === "-" ? "standard input" : file;
  const text = await (file === "-" ? readStandardInput(label) : readText(file));
  if (!text.trim()) throw new Error(`${label} is empty. A request is JSON: {"messages": [...]}`);
  const value = parseJson(text, label);
  if (Array.isArray(value)) return { messages: value, ...overrides };
  if (!isDict(value)) throw new Error(`${label} must hold a request, {"messages": [...]}, or a list of messages`);
  return makeDict([...dictPairs(value), ...Object.entries(overrides)]) as Request;
}
