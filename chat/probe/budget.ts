// The probes of one call share one budget of work, or a slow template would take its whole limit hundreds of times.

import { definitionOf, type MeteredOptions, type Template } from "../../runtime/chat/template.ts";
import { TemplateError } from "../../runtime/errors.ts";
import { DEFAULT_LIMITS } from "../../runtime/limits.ts";

/** Probes are compared with each other, so they all see one time. */
export const PROBE_TIME: Date = new Date(2025, 0, 1);

/** The steps taken by the probes of the call in progress. Probing is synchronous, so one count serves all. */
let spent: number | undefined;

/** Runs `work`, whose probes share a new budget unless it is part of a call that has one. */
export function sharingBudget<T>(work: () => T): T {
  if (spent !== undefined) return work();
  spent = 0;
  try {
    return work();
  } finally {
    spent = undefined;
  }
}

function blameProbes(error: TemplateError, total: number): TemplateError {
  const reason = `Too slow to learn from: together, the sample chats are over the limit of ${total} set by limits.work`;
  const report = error.report.replace(/Over the limit of \S+ set by limits\.work/, reason);
  return Object.assign(error, { message: report, report });
}

/**
 * One probe, which `render` makes with the options given. A low `limits.work` bounds each probe and not their sum.
 * Under the default, a probe that finds the budget empty still has the allowance for its size, which is all that an
 * ordinary template needs: its answers never depend on what was asked before.
 */
export function probing<T>(template: Template, render: (options: MeteredOptions) => T): T {
  const each = definitionOf(template).limits?.work ?? DEFAULT_LIMITS.work;
  const total = Math.max(each, DEFAULT_LIMITS.work);
  const given = Math.min(each, total - (spent ?? 0));
  const budget = { work: given };
  try {
    return render({ now: PROBE_TIME, budget });
  } catch (error) {
    throw error instanceof TemplateError && error.kind === "limit" && given < each ? blameProbes(error, total) : error;
  } finally {
    if (spent !== undefined && Number.isFinite(given)) spent += given - Math.max(budget.work, 0);
  }
}
