// Runs the TypeScript file that its argument names: tsx's hooks don't reach a new thread or process. dist/ doesn't use it.
import { pathToFileURL } from "node:url";
import { register } from "tsx/esm/api";

register();
await import(pathToFileURL(process.argv[2]).href);
