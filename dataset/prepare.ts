// From a row's request to one that the template prints in full.
import { adaptChat } from "../chat/adapt/adapt.ts";
import type { ChangeKind } from "../chat/adapt/changes.ts";
import { describePath } from "../chat/model/chat.ts";
import { readChat } from "../chat/model/read.ts";
import { proberOf } from "../chat/probe/prober.ts";
import { attempt } from "../runtime/attempt.ts";
import { badRequest, type Request } from "../runtime/chat/request.ts";
import type { Template } from "../runtime/chat/template.ts";
import { TemplateError } from "../runtime/errors.ts";
import { type Counts, count } from "./counts.ts";
import { inRowTerms } from "./fields.ts";
import { controlModeOf, type RowOptions } from "./options.ts";
import { withoutPadding } from "./prepare/padding.ts";
import { withoutTokens } from "./prepare/variables.ts";
import { type Screen, type Screened, UNSCREENED } from "./screen.ts";

export interface Prepared extends Screened {
  /** Its messages keep the fields that they had, such as `weight`, but may have been split, joined or added to. */
  request: Request;
  /** What `apply` gives for it, unless the template would have taken escaped data for structure. */
  text: string;
  /** The places in `request.messages` of those whose reasoning the template leaves out. */
  droppedReasoning: number[];
}

/** `adapt` repairs a history so that a model can go on from it. Some repairs are nothing to learn from. */
const UNTRAINABLE: Partial<Record<ChangeKind, string>> = {
  brokenArguments: "The arguments in # are not a JSON object. Mend them",
  addedAnswer: "The template wants an answer to the tool's result before #. Add one",
  repeated: "In this chat the template repeats #",
  encodedTwice: "In this chat the template encodes # twice",
  heldBackTools: "In this chat the template drops the #",
};
const MENDS: ChangeKind[] = ["addedQuestion", "addedResult", "emptyMessage", "orphanResult"];

function adapted(template: Template, given: Request, { now, emulateTools }: RowOptions, counts: Counts): Prepared {
  const { request, prompt, changes, chat } = adaptChat(template, readChat(given), { now, emulateTools });
  for (const { kind, path } of changes) {
    const reason = UNTRAINABLE[kind];
    if (reason) badRequest(reason.replace("#", describePath(path)));
  }
  if (changes.some(({ kind }) => MENDS.includes(kind))) count(counts, "mendedRows");
  const dropped = new Set(changes.flatMap(({ kind, path }) => (kind === "droppedReasoning" ? [path] : [])));
  const droppedReasoning = chat.messages.flatMap(({ parts }, at) =>
    parts.some(({ path }) => dropped.has(path)) ? at : [],
  );
  return { request, text: prompt, droppedReasoning };
}

/** Runs `work`, whose errors are about a request that has `added` messages before those of the row's. */
function namingRowFields(given: Request, added: number, work: () => Prepared): Prepared {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof TemplateError) || error.kind !== "request") throw error;
    return badRequest(inRowTerms(error.report, given, added));
  }
}

const screened = (prepared: Prepared, screen: Screen): Prepared => ({
  ...prepared,
  ...screen(prepared.request, prepared.text),
});

function verified(template: Template, given: Request, options: RowOptions, counts: Counts, screen: Screen): Prepared {
  return namingRowFields(given, 0, () =>
    screened(adapted(template, withoutPadding(given, counts), options, counts), screen),
  );
}

/** Throws if the template would lose some of the request. Under `asIs` it changes nothing, and counts the losses. */
export function prepare(
  template: Template,
  given: Request,
  options: RowOptions,
  counts: Counts,
  screen: Screen = UNSCREENED,
): Prepared {
  const { asIs, now } = options;
  const base = proberOf(template, undefined, false);
  const request = controlModeOf(options) === "parse" ? given : withoutTokens(base, given, counts);
  if (!asIs) return verified(template, request, options, counts, screen);
  const text = template.apply(request, { now });
  const changes: Counts = {};
  const right = attempt(() => verified(template, request, options, changes, UNSCREENED));
  count(counts, "replacedSystem", changes.replacedSystem ?? 0);
  const isLossy = right instanceof TemplateError || right.text !== text;
  if (isLossy) count(counts, "lossyRows");
  const droppedReasoning = isLossy ? [] : right.droppedReasoning;
  return namingRowFields(given, 0, () => screened({ request, text, droppedReasoning }, screen));
}
