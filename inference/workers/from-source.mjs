// Starts the worker from the TypeScript sources: tsx's hooks don't reach a new thread. dist/ doesn't use this file.
import { register } from "tsx/esm/api";

register();
await import("./worker.ts");
