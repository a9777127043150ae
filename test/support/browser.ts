import { findChromium, launch as launchAt } from "../../bench/chromium.ts";
import { testIf } from "./needs.ts";

/** The headless shell is the same engine without a window's controls, which cost as much as the page in each tab. */
const executablePath = findChromium("chromium-headless-shell");

const CHEAP = [
  // Without a GPU, these would draw every frame on an emulated one.
  "--disable-gpu-compositing",
  "--disable-gpu-rasterization",
  // A test's page closes before optimized code could pay for its compiling.
  "--js-flags=--liftoff-only --wasm-lazy-validation --no-maglev --max-optimized-bytecode-size=0 --single-threaded-gc",
];

export const launch = (flags = []) => launchAt([...CHEAP, ...flags], executablePath);
export const browserTest = testIf(executablePath, "Chromium on the PATH, or named in CHATC_CHROMIUM");
