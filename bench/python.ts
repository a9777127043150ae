import { fileURLToPath } from "node:url";
import { type PythonProcess, startPython } from "../conformance/python.ts";
import type { Contender, Turn } from "./race.ts";

let timer: PythonProcess | undefined;
let jobs = 0;

/** Times the function that `prepare(**job)` in measures/MEASURE.py returns. Python keeps the time itself. */
export function pythonContender(measure: string, job: object): Contender {
  const id = jobs++;
  let unsent: object | undefined = { measure, job };
  return {
    name: "Python",
    async run(first, calls) {
      timer ??= startPython([fileURLToPath(new URL("timer.py", import.meta.url))]);
      const question = JSON.stringify({ id, first, calls, ...unsent });
      unsent = undefined;
      return (await timer.ask(question)) as Turn;
    },
  };
}

export function stopPython(): void {
  timer?.close();
  timer = undefined;
}
