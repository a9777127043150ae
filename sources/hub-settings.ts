// The variables of Python's huggingface_hub. @huggingface/hub reads none of them.

import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { ModelError } from "../workers/model-error.ts";
import type { OpenOptions } from "./files.ts";

export interface HubSettings {
  hubUrl: string;
  token: string;
  xet: boolean;
  /** The longest silence while files are listed. */
  listingTimeoutMs: number;
  downloadTimeoutMs: number;
  /** The wait before the first retry. It doubles for the next ones. */
  retryWaitMs: number;
}

const MAX_TIMER_MS = 2 ** 31 - 1;
const DEFAULT_TIMEOUT_SECONDS = 10;

export function isSet(variable: string): boolean {
  return /^(?:1|on|yes|true)$/i.test(process.env[variable] ?? "");
}

/** The variable that forbids requests, if any. The older one counts only where the newer has no value. */
export function offlineVariable(): string | undefined {
  const variable = process.env.HF_HUB_OFFLINE ? "HF_HUB_OFFLINE" : "TRANSFORMERS_OFFLINE";
  return isSet(variable) ? variable : undefined;
}

/** The path that a variable gives, or else `name` in the Hugging Face home folder. */
function pathOf(given: string | undefined, name: string): string {
  const { HF_HOME, XDG_CACHE_HOME } = process.env;
  const home = HF_HOME || join(XDG_CACHE_HOME || "~/.cache", "huggingface");
  const path = (given || join(home, name)).replace(/^~(?=$|[\\/])/, homedir);
  // No shell has expanded a value from a Dockerfile or an .env file.
  return resolve(path.replace(/\$(\w+)|\$\{(\w+)\}/g, (text, bare, braced) => process.env[bare ?? braced] ?? text));
}

export function cacheRoot(): string {
  return pathOf(process.env.HF_HUB_CACHE || process.env.HUGGINGFACE_HUB_CACHE, "hub");
}

/** A variable's token, or else the one that `hf auth login` saved. */
async function readToken(chosen: string | undefined): Promise<string> {
  const { HF_TOKEN, HUGGING_FACE_HUB_TOKEN, HF_TOKEN_PATH } = process.env;
  const given = (chosen || HF_TOKEN || HUGGING_FACE_HUB_TOKEN)?.trim();
  const token = given || (await readFile(pathOf(HF_TOKEN_PATH, "token"), "utf8").catch(() => "")).trim();
  // Left to `fetch`, the error would print the token.
  if (/[^!-~]/.test(token))
    throw new ModelError("download", "The Hub token (HF_TOKEN) has a space or a character that is not ASCII");
  return token;
}

function timeoutOf(variable: string): number {
  const seconds = Number(process.env[variable]);
  return Math.min(Math.ceil((seconds > 0 ? seconds : DEFAULT_TIMEOUT_SECONDS) * 1000), MAX_TIMER_MS);
}

export async function readSettings(
  purpose: "read" | "write",
  { hubUrl, hubToken }: OpenOptions = {},
): Promise<HubSettings> {
  return {
    hubUrl: (hubUrl || process.env.HF_ENDPOINT || "https://huggingface.co").replace(/\/+$/, ""),
    token: purpose === "read" && !hubToken && isSet("HF_HUB_DISABLE_IMPLICIT_TOKEN") ? "" : await readToken(hubToken),
    xet: !isSet("HF_HUB_DISABLE_XET"),
    listingTimeoutMs: timeoutOf("HF_HUB_ETAG_TIMEOUT"),
    downloadTimeoutMs: timeoutOf("HF_HUB_DOWNLOAD_TIMEOUT"),
    retryWaitMs: 1000,
  };
}
