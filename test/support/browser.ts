import { findChromium, launch as launchAt } from "../../bench/chromium.ts";
import { testIf } from "./needs.ts";

/** The headless shell is the same engine without a window's controls, which cost as much as the page in each tab. */
const executablePath = findChromium("chromium-headless-shell");

/** Without a GPU, every frame would be drawn on an emulated one. */
const CHEAP = ["--disable-gpu-compositing", "--disable-gpu-rasterization"];

export const launch = (flags = []) => launchAt([...CHEAP, ...flags], executablePath);
export const browserTest = testIf(executablePath, "Chromium on the PATH, or named in CHATC_CHROMIUM");
