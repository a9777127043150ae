import type { Request, Template } from "../../chat/index.ts";
import { SPECIAL_TOKENS } from "../../conformance/corpus.ts";
import { compileBuilt, loadClosureCompiler } from "../built.ts";
import { chosen, readSources, readWorkloads } from "../corpus.ts";
import { geometricMean, times } from "../figures.ts";
import type { Measure } from "../measure.ts";
import { huggingFace, miniJinja, type Render } from "../peers.ts";
import { pythonContender } from "../python.ts";
import { type Contender, cellOf, race, type Timing } from "../race.ts";
import { accepts, loadAll, rendering } from "../rendering.ts";

interface Cell {
  name: string;
  /** One for each engine. */
  timings: Timing[];
}

const BASELINE = "@huggingface/jinja";
const ENGINES = ["chatc", "chatc, closures", BASELINE, "minijinja-js", "Python"];

/** A peer compiles on its first call, so one that can't is marked like one that can't render. */
function peer(name: string, compile: (source: string) => Render, source: string, requests: Request[]): Contender {
  let render: Render | undefined;
  const compiledRender: Render = (request) => {
    render ??= compile(source);
    return render(request);
  };
  return { ...rendering(name, compiledRender, requests), peer: true };
}

function speedOf({ timings }: Cell, engine: number): number {
  return timings[ENGINES.indexOf(BASELINE)].milliseconds / timings[engine].milliseconds;
}

function summarize(cells: Cell[], engine: number): { mean: number; finding: string } {
  const speed = (cell: Cell): number => speedOf(cell, engine);
  const timed = cells.filter((cell) => speed(cell) > 0).sort((left, right) => speed(left) - speed(right));
  if (!timed.length) return { mean: 0, finding: `${ENGINES[engine]}: no cell to compare.` };
  const mean = geometricMean(timed.map(speed));
  const lowest = `the lowest is ${times(speed(timed[0]))}, on ${timed[0].name}`;
  return { mean, finding: `${ENGINES[engine]}: ${times(mean)} ${BASELINE} over ${timed.length} cells; ${lowest}.` };
}

export const measure: Measure = async ({ corpus, templates, workloads, rounds, python }) => {
  const backends = [loadAll(corpus, compileBuilt), loadAll(corpus, await loadClosureCompiler())];
  const cells: Cell[] = [];
  for (const { name, text: source } of chosen(readSources(corpus), templates)) {
    const ours = backends.map((loaded) => (loaded.get(name) as Template).apply);
    for (const { name: workload, requests } of chosen(readWorkloads(corpus), workloads)) {
      if (!accepts(ours[0], requests[0])) continue;
      const contenders = [
        ...ours.map((apply, engine) => rendering(`${ENGINES[engine]} (${name}/${workload})`, apply, requests)),
        peer(BASELINE, huggingFace, source, requests),
        peer("minijinja-js", miniJinja, source, requests),
        ...(python ? [pythonContender("apply", { source, special_tokens: SPECIAL_TOKENS, requests })] : []),
      ];
      cells.push({ name: `${name}/${workload}`, timings: await race(contenders, rounds) });
    }
  }
  const engines = python ? ENGINES : ENGINES.slice(0, -1);
  const summaries = engines.map((label, engine) => ({ label, ...summarize(cells, engine) }));
  const speedCell = (cell: Cell): string => (speedOf(cell, 0) > 0 ? times(speedOf(cell, 0)) : "");
  return {
    title: "Applying a template",
    method:
      "The time of one `apply`, with every template loaded in one process. Means are geometric. A † marks an output " +
      "that is not chatc's, as when minijinja-js sorts a tool's keys. A chat that the template itself refuses has no row.",
    table: [
      ["Template/workload", ...engines, `chatc against ${BASELINE}`],
      ...cells.map((cell) => [cell.name, ...cell.timings.map(cellOf), speedCell(cell)]),
    ],
    findings: summaries.filter(({ label }) => label !== BASELINE).map(({ finding }) => finding),
    chart: {
      title: `Speed of apply against ${BASELINE} (geometric mean; longer is faster)`,
      bars: summaries.map(({ label, mean }) => ({ label, value: mean, ours: label.startsWith("chatc") })),
    },
  };
};
