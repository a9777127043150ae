import { fileURLToPath } from "node:url";
import { PYTHON, type PythonProcess, startPython } from "../conformance/python.ts";
import type { Contender, Turn } from "./race.ts";

const timers = new Map<string, PythonProcess>();
let jobs = 0;

/** Times the function that `prepare(**job)` in measures/MEASURE.py returns. Python keeps the time itself. */
export function pythonContender(measure: string, job: object, python: string = PYTHON): Contender {
  const id = jobs++;
  let unsent: object | undefined = { measure, job };
  return {
    name: "Python",
    async run(first, calls) {
      const timer = timers.get(python) ?? startPython([fileURLToPath(new URL("timer.py", import.meta.url))], python);
      timers.set(python, timer);
      const question = JSON.stringify({ id, first, calls, ...unsent });
      unsent = undefined;
      return (await timer.ask(question)) as Turn;
    },
  };
}

export function stopPython(): void {
  for (const timer of timers.values()) timer.close();
  timers.clear();
}
