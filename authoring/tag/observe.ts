// What each statement prints in the sample chats, and which of it is masked. A copy prints a mark around every statement.
import type { Range } from "../../chat/trace/tracer.ts";
import { unlessRefused } from "../../runtime/attempt.ts";
import { badRequest } from "../../runtime/chat/request.ts";
import type { Template } from "../../runtime/chat/template.ts";
import { applyEdits, type Edit, insert } from "../check/edits.ts";
import { conditionsOf } from "./conditions.ts";
import { CLOCK, type Sample } from "./samples.ts";
import { closerAfter, closerBefore, type Layout, openerAfter, openerBefore, prints, type Site } from "./sites.ts";

/** One run of a statement. */
export interface Visit {
  sample: string;
  text: string;
  /** The masked parts of the text. */
  masked: Range[];
  /** For a run that printed nothing, where it stands to the mask. */
  place: "inside" | "outside" | "start" | "end";
  /** Where each operand but the last ends in the text, if they were asked for. */
  joints: number[];
  /** "1" or "0" for each of the site's conditions. */
  facts: string;
}

export interface Observations {
  visits: Map<Site, Visit[]>;
  conditionsAt(site: Site): string[];
}

const [OPEN, CLOSE] = ["\ufdd0", "\ufdd1"];
const MARKS = /\ufdd0([<>|])(\d*):?([01]*)\ufdd1/;

function placeOf(offset: number, mask: Range[]): Visit["place"] {
  const range = mask.findLast(([start, end]) => start <= offset && offset <= end);
  return !range ? "outside" : offset === range[0] ? "start" : offset === range[1] ? "end" : "inside";
}

interface Details {
  /** Those of the expressions whose operands are to be told apart. */
  operators?: { startOffset: number; image: string }[];
  /** The sites at which conditions are to be tried. */
  shared?: Site[];
}

export function observe(
  layout: Layout,
  samples: Sample[],
  compile: (source: string) => Template,
  { operators = [], shared = [] }: Details = {},
): Observations {
  const { source } = layout;
  const sites = layout.all.filter(({ node }) => prints(node)).sort((a, b) => a.start - b.start);
  const conditionsFor = conditionsOf(layout);
  const conditions = new Map(shared.map((site) => [site, conditionsFor(site)]));
  const conditionsAt = (site: Site): string[] => conditions.get(site) ?? [];
  const edits = sites.flatMap((site, id): Edit[] => {
    const facts = conditionsAt(site).map((condition) => ` ~ (1 if ${condition} else 0)`);
    const before = `print '${OPEN}<${id}:'${facts.join("")} ~ '${CLOSE}'`;
    return [
      insert(site.start, `${openerBefore(source, site)} ${before} ${closerBefore(source, site)}`),
      insert(site.end, `${openerAfter(site)} print '${OPEN}>${id}${CLOSE}' ${closerAfter(source, site)}`),
    ];
  });
  for (const { startOffset, image } of operators) edits.push(insert(startOffset, `${image} '${OPEN}|${CLOSE}' `));
  const copy = compile(applyEdits(source, edits));
  const visits = new Map(sites.map((site): [Site, Visit[]] => [site, []]));
  for (const { name, request, outcome, mask } of samples) {
    if (!mask) continue;
    const pieces = (unlessRefused(() => copy.apply(request, CLOCK)) ?? "").split(MARKS);
    const running: { id: number; start: number; facts: string; joints: number[] }[] = [];
    let text = pieces[0];
    // A `break` or `continue` skips the closing marks of the statements that it leaves.
    const finishWhile = (isOver: (id: number) => boolean): void => {
      while (running.length && isOver(running[running.length - 1].id)) {
        const { id, start, facts, joints } = running.pop() as (typeof running)[number];
        const masked = mask
          .map(([from, to]): Range => [Math.max(from, start) - start, Math.min(to, text.length) - start])
          .filter(([from, to]) => from < to);
        const visit = { sample: name, text: text.slice(start), masked, place: placeOf(start, mask), joints, facts };
        visits.get(sites[id])?.push(visit);
      }
    };
    for (let at = 1; at < pieces.length; at += 4) {
      const [kind, id, top] = [pieces[at], Number(pieces[at + 1]), running.at(-1)];
      if (kind === "|") top?.joints.push(text.length - top.start);
      else if (kind === ">") finishWhile((other) => other >= id);
      else {
        finishWhile((other) => other >= id || sites[other].end <= sites[id].start);
        running.push({ id, start: text.length, facts: pieces[at + 2], joints: [] });
      }
      text += pieces[at + 3];
    }
    if (text !== outcome) badRequest(`its statements can't be printed apart in a chat with ${name}`);
  }
  return { visits, conditionsAt };
}

/** The offsets within a run's text at which the mask starts or ends. */
export const edgesOf = ({ masked, text }: Visit): number[] => masked.flat().filter((at) => at > 0 && at < text.length);
