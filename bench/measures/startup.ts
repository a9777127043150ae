import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { templatePath } from "../../conformance/corpus.ts";
import { CLI, chatc, runNode } from "../built.ts";
import { leadingSource, readWorkloads } from "../corpus.ts";
import { duration, times } from "../figures.ts";
import type { Measure } from "../measure.ts";
import { contender, interleave } from "../race.ts";

export const measure: Measure = async (settings) => {
  const { name, text } = leadingSource(settings);
  const [request] = readWorkloads(settings.corpus)[0].requests;
  const input = JSON.stringify(request);
  const folder = mkdtempSync(join(tmpdir(), "chatc-bench-"));
  let caches = 0;
  const render = (cache: number): string =>
    runNode([CLI, "render", templatePath(settings.corpus, name)], input, { CHATC_CACHE: join(folder, `${cache}`) });
  if (render(0) !== chatc.compile(text).apply(request))
    throw new Error("chatc render and apply give different outputs");
  const contenders = [
    contender("`chatc render`, template seen before", () => render(0)),
    contender("`chatc render`, new template", () => render(++caches)),
    contender("`node -e 0`", () => runNode(["-e", "0"])),
  ];
  // A turn is one process, so more of them are needed for a steady median.
  const timings = await interleave(contenders, settings.rounds * 3);
  rmSync(folder, { recursive: true });
  const [again, first, bare] = timings;
  return {
    title: "Starting",
    method:
      `The time of a whole process that renders a short chat with ${name}. The command keeps a template's code, so ` +
      "only its first run loads the parser.",
    table: [["Command", "Time"], ...contenders.map(({ name }, index) => [name, duration(timings[index])])],
    findings: [
      `\`chatc render\` takes ${times(again / bare)} the time of \`node -e 0\`, and ${times(first / bare)} on a template's first run.`,
    ],
  };
};
