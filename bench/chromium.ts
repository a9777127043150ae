import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, chromium } from "playwright-core";

const NAMES = ["chromium", "chromium-browser", "google-chrome"];

export const executablePath = [
  process.env.CHATC_CHROMIUM,
  ...(process.env.PATH ?? "").split(delimiter).flatMap((folder) => NAMES.map((name) => join(folder, name))),
].find((path) => path && existsSync(path));

export const launch = (flags: string[] = []): Promise<Browser> =>
  chromium.launch({ executablePath, args: ["--disable-background-networking", "--disable-quic", ...flags] });
