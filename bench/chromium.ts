import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, chromium } from "playwright-core";

const NAMES = ["chromium", "chromium-browser", "google-chrome"];

export function findChromium(...preferredNames: string[]): string | undefined {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const paths = [...preferredNames, ...NAMES].flatMap((name) => folders.map((folder) => join(folder, name)));
  return [process.env.CHATC_CHROMIUM, ...paths].find((path) => path && existsSync(path));
}

export const executablePath = findChromium();

export const launch = (flags: string[] = [], program = executablePath): Promise<Browser> =>
  chromium.launch({ executablePath: program, args: ["--disable-background-networking", "--disable-quic", ...flags] });
