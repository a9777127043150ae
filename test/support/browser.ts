import { executablePath } from "../../bench/chromium.ts";
import { testIf } from "./needs.ts";

export { launch } from "../../bench/chromium.ts";
export const browserTest = testIf(executablePath, "Chromium on the PATH, or named in CHATC_CHROMIUM");
