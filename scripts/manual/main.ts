// Brings the manual's tables of flags and options into step with their declarations.
import { readFileSync, writeFileSync } from "node:fs";
import { manualPages, withTables } from "./tables.ts";

for (const page of manualPages()) writeFileSync(page, withTables(readFileSync(page, "utf8")));
