// Chooses the statements that go inside tags, and the conditions under which they do.
import { bodiesOf, type Statement, type Target } from "../../compiler/syntax/ast.ts";
import type { Edit } from "../check/edits.ts";
import { fit, type When } from "./conditions.ts";
import { edgesOf, type Observations, type Visit } from "./observe.ts";
import {
  closerAfter,
  closerBefore,
  type Layout,
  lineStartOf,
  openerAfter,
  openerBefore,
  prints,
  type Site,
} from "./sites.ts";

export class Unplaceable extends Error {
  constructor(
    readonly site: Site,
    reason: string,
  ) {
    super(reason);
  }
}

const isMasked = ({ text, masked, place }: Visit): boolean => (text ? masked.length > 0 : place === "inside");

/** Whether a statement's text is masked whole in some runs, and not at all in others. */
export const isShared = (visits: Visit[]): boolean =>
  visits.some(isMasked) &&
  visits.some((visit) => visit.text && !isMasked(visit)) &&
  !visits.some((visit) => edgesOf(visit).length);

const namesIn = (target?: Target): string[] =>
  target?.kind === "name" ? [target.name] : target?.kind === "tuple" ? target.items.flatMap(namesIn) : [];

function assignedBy(node: Statement): string[] {
  if (node.kind === "if") return bodiesOf(node).flat().flatMap(assignedBy);
  return node.kind === "set" || node.kind === "capture"
    ? namesIn(node.target)
    : node.kind === "macro"
      ? [node.name.name]
      : [];
}

function leavesLoop(node: Statement): boolean {
  if (node.kind === "break" || node.kind === "continue") return true;
  return (node.kind === "for" ? node.otherwise : bodiesOf(node).flat()).some(leavesLoop);
}

/** A generation block has a scope of its own, so no assignment that is read elsewhere and no jump may cross its edge. */
function canWrap({ tokens }: Layout, { node, start, end }: Site): boolean {
  const names = assignedBy(node);
  const isReadOutside = tokens.some(
    ({ image, startOffset }, at) =>
      names.includes(image) && tokens[at - 1].image !== "." && (startOffset < start || startOffset >= end),
  );
  return !isReadOutside && !leavesLoop(node);
}

function wrap(source: string, first: Site, last: Site, when: When): Edit {
  const gap = last.isText ? "" : lineStartOf(source, first);
  const inner = gap && `${gap}{%-`;
  const keepsIndent = gap && !/^\{(?:\{-|%[^+])/.test(source.slice(first.start, first.start + 3));
  const body = `${keepsIndent ? "-%}" : closerBefore(source, first)}${gap}${source.slice(first.start, last.end)}${inner || openerAfter(last)}`;
  const next = `%}${inner || "{%"}`;
  const tagged = `generation ${body} endgeneration`;
  const whole = when === true ? tagged : `if ${when} ${next} ${tagged} ${next} else ${body} endif`;
  return {
    start: first.start,
    end: last.end,
    text: `${openerBefore(source, first)} ${whole} ${closerAfter(source, last)}`,
  };
}

/** Takes a template in which no run of an innermost statement is masked in part. */
export function placeTags(layout: Layout, { visits, conditionsAt }: Observations): Edit[] {
  /** `inherited` is for a statement that no sample reaches. Undefined if the statement has no one answer. */
  function whenOf(site: Site, inherited: When): When | undefined {
    const all = visits.get(site) ?? [];
    if (all.some((visit) => edgesOf(visit).length)) return undefined;
    const printing = all.filter(({ text }) => text);
    const telling = all.filter(({ text, place }) => text || place === "inside" || place === "outside");
    if (!telling.length) return all.length ? all.every(({ place }) => place === "start") || inherited : inherited;
    if (!printing.length) return telling.every(isMasked) || inherited;
    const factsOf = (wanted: boolean): string[] => [
      ...new Set(
        (site.bodies.length ? telling : printing)
          .filter((visit) => isMasked(visit) === wanted)
          .map(({ facts }) => facts),
      ),
    ];
    return fit(factsOf(true), factsOf(false), conditionsAt(site));
  }

  function placeIn(body: Site[], inherited: When): Edit[] {
    const edits: Edit[] = [];
    const runs: { first: Site; last: Site; when: When }[] = [];
    let open: (typeof runs)[number] | undefined;
    for (const site of body) {
      if (!prints(site.node)) {
        if (!canWrap(layout, site)) open = undefined;
        continue;
      }
      const when = whenOf(site, inherited);
      if (when && (!site.bodies.length || (when === true && canWrap(layout, site)))) {
        if (open?.when !== when) {
          open = { first: site, last: site, when };
          runs.push(open);
        }
        open.last = site;
        continue;
      }
      open = undefined;
      if (when === undefined && !site.bodies.length)
        throw new Unplaceable(site, "is the assistant's text in some chats only, and no simple condition tells which");
      const passed = when === true || (when && !when.includes("loop.") ? when : false);
      edits.push(...site.bodies.flatMap((inner) => placeIn(inner, passed)));
    }
    return [...edits, ...runs.map(({ first, last, when }) => wrap(layout.source, first, last, when))];
  }

  return placeIn(layout.top, false);
}
