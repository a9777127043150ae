// Runs one measure, in a process of its own. A large heap left by another would slow each process that this one
// starts, and count towards its peak memory.
import type { Measure, Settings } from "./measure.ts";
import { stopPython } from "./python.ts";

const [name, settings] = process.argv.slice(2);
const { measure }: { measure: Measure } = await import(`./measures/${name}.ts`);
const report = await measure(JSON.parse(settings) as Settings).finally(stopPython);
process.send?.(report, () => process.exit());
