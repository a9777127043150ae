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
  const render = (): string => runNode([CLI, "render", templatePath(settings.corpus, name)], input);
  if (render() !== chatc.compile(text).apply(request)) throw new Error("chatc render and apply give different outputs");
  const contenders = [contender("`chatc render`", render), contender("`node -e 0`", () => runNode(["-e", "0"]))];
  // A turn is one process, so more of them are needed for a steady median.
  const timings = await interleave(contenders, settings.rounds * 3);
  const [command, nodeAlone] = timings;
  return {
    title: "Starting",
    method: `The time of a whole process that compiles ${name} and renders a short chat.`,
    table: [["Command", "Time"], ...contenders.map(({ name }, index) => [name, duration(timings[index])])],
    findings: [`\`chatc render\` takes ${times(command / nodeAlone)} the time of \`node -e 0\`.`],
  };
};
