import { conformanceCommand } from "./command.ts";
import { runCommand } from "./options.ts";

await runCommand(conformanceCommand());
