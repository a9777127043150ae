import { compileBuilt } from "../built.ts";
import { chosen, readWorkloads } from "../corpus.ts";
import { geometricMean, times } from "../figures.ts";
import { type Chat, FORMATS } from "../formats/by-hand.ts";
import type { Measure } from "../measure.ts";
import { cellOf, race } from "../race.ts";
import { loadAll, rendering } from "../rendering.ts";

export const measure: Measure = async ({ corpus, workloads, rounds }) => {
  loadAll(corpus, compileBuilt);
  const table = [["Format/workload", "chatc", "By hand", "chatc's time over it"]];
  const ratios: number[] = [];
  for (const { name, source, byHand } of FORMATS) {
    const { apply } = compileBuilt(source);
    for (const { name: workload, requests } of chosen(readWorkloads(corpus), workloads)) {
      const contenders = [rendering("chatc", apply, requests), rendering(name, byHand, requests as Chat[])];
      const [ours, theirs] = await race(contenders, rounds);
      const ratio = ours.milliseconds / theirs.milliseconds;
      ratios.push(ratio);
      table.push([`${name}/${workload}`, cellOf(ours), cellOf(theirs), times(ratio)]);
    }
  }
  const [mean, worst] = [geometricMean(ratios), Math.max(...ratios)].map(times);
  return {
    title: "Against hand-written code",
    method:
      "Two formats, each as a template and as a tuned function in bench/formats/ that checks nothing and has no " +
      "limits. The corpus's templates are loaded in the same process.",
    table,
    findings: [`chatc takes ${mean} the time of hand-written code as a geometric mean, and ${worst} at most.`],
  };
};
