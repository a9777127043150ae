// The variables of Python's huggingface_hub. @huggingface/hub reads none of them.

import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { ModelError } from "./model-error.ts";

export interface HubSettings {
  hubUrl: string;
  token: string;
  xet: boolean;
  timeoutMs: number;
}

const MAX_TIMER_MS = 2 ** 31 - 1;

export function isSet(variable: string): boolean {
  return /^(?:1|on|yes|true)$/i.test(process.env[variable] ?? "");
}

/** The path that a variable gives, or else `name` in the Hugging Face home folder. */
function pathOf(given: string | undefined, name: string): string {
  const { HF_HOME, XDG_CACHE_HOME } = process.env;
  const home = HF_HOME || join(XDG_CACHE_HOME || "~/.cache", "huggingface");
  return resolve((given || join(home, name)).replace(/^~(?=$|[\\/])/, homedir));
}

export function cacheRoot(): string {
  return pathOf(process.env.HF_HUB_CACHE || process.env.HUGGINGFACE_HUB_CACHE, "hub");
}

/** HF_TOKEN, or else the token that `hf auth login` saved. */
async function readToken(): Promise<string> {
  const { HF_TOKEN, HF_TOKEN_PATH } = process.env;
  const token = (HF_TOKEN || (await readFile(pathOf(HF_TOKEN_PATH, "token"), "utf8").catch(() => ""))).trim();
  // Left to `fetch`, the error would print the token.
  if (/[^!-~]/.test(token))
    throw new ModelError("download", "The Hub token (HF_TOKEN) has a space or a character that is not ASCII");
  return token;
}

export async function readSettings(): Promise<HubSettings> {
  const { HF_ENDPOINT, HF_HUB_ETAG_TIMEOUT } = process.env;
  return {
    hubUrl: (HF_ENDPOINT || "https://huggingface.co").replace(/\/+$/, ""),
    token: await readToken(),
    xet: !isSet("HF_HUB_DISABLE_XET"),
    timeoutMs: Math.min(Math.ceil((Number(HF_HUB_ETAG_TIMEOUT) || 10) * 1000), MAX_TIMER_MS),
  };
}
