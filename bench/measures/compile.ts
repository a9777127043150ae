import { SPECIAL_TOKENS } from "../../conformance/corpus.ts";
import { compileBuilt } from "../built.ts";
import { leadingSource, readWorkloads } from "../corpus.ts";
import { duration, times } from "../figures.ts";
import type { Measure } from "../measure.ts";
import { huggingFace } from "../peers.ts";
import { pythonContender } from "../python.ts";
import { cellOf, contender, race } from "../race.ts";

const WARMING_CALLS = 200;

export const measure: Measure = async (settings) => {
  const { name, text: source } = leadingSource(settings);
  const [request] = readWorkloads(settings.corpus)[0].requests;
  const variables = { ...SPECIAL_TOKENS, ...request };
  const contenders = [
    contender("chatc", (number) => compileBuilt(source + number).render(variables)),
    { ...contender("@huggingface/jinja", (number) => huggingFace(source + number)(request)), peer: true },
  ];
  for (const { run } of contenders) run(-WARMING_CALLS, WARMING_CALLS);
  if (settings.python) contenders.push(pythonContender("compile", { source, variables }));
  const timings = await race(contenders, settings.rounds);
  const [ours, , python] = timings.map(({ milliseconds }) => milliseconds);
  return {
    title: "Compiling",
    method:
      `The time to compile ${name} and render a short chat once, in a warm process. Each source ends in a new ` +
      "number, so no cache has seen it or the code made from it.",
    table: [["Engine", "Time"], ...contenders.map(({ name }, index) => [name, cellOf(timings[index])])],
    findings: [`chatc compiles ${name} in ${python ? `${times(ours / python)} Python's time` : duration(ours)}.`],
  };
};
