// From a row's request to one that the template prints in full.
import { adaptAndVerify } from "../chat/adapt/adapt.ts";
import { BROKEN_ARGUMENTS } from "../chat/adapt/calls.ts";
import { isEmpty, partsOf, textIn } from "../chat/adapt/content.ts";
import { attempt } from "../chat/probe/outcome.ts";
import { type Prober, proberOf, viewOf } from "../chat/probe/prober.ts";
import { badRequest, type Message, type Request } from "../runtime/chat/request.ts";
import type { Template } from "../runtime/chat/template.ts";
import { TemplateError } from "../runtime/errors.ts";
import { type Counts, count } from "./counts.ts";
import { inRowTerms } from "./fields.ts";
import { controlModeOf, type RowOptions } from "./options.ts";
import { verifyAsGiven } from "./prepare/as-given.ts";
import { withoutPadding } from "./prepare/padding.ts";
import { withReasoningPlaced } from "./prepare/reasoning.ts";
import { withUsualSpelling } from "./prepare/spelling.ts";
import { withoutTokens, withoutUnread } from "./prepare/variables.ts";
import { type Screen, type Screened, UNSCREENED } from "./screen.ts";

export interface Prepared extends Screened {
  /** Its messages keep the fields that they had, such as `weight`, but may have been split, joined or added to. */
  request: Request;
  /** What `apply` gives for it, unless the template would have taken escaped data for structure. */
  text: string;
  /** The places in `request.messages` of those whose reasoning the template leaves out. */
  droppedReasoning: number[];
}

const saysNothing = ({ role, content, tool_calls }: Message): boolean =>
  role === "assistant" && !tool_calls && partsOf(content).every((part) => /^(\.\.\.)?$/.test(textIn(part) ?? "?"));

/** `adapt` repairs a history so that a model can go on from it. Some repairs are nothing to learn from. */
function refuseInventions(given: Request, adapted: Request): void {
  const callsIn = ({ tool_calls }: Message): Message[] => tool_calls ?? [];
  for (const call of adapted.messages.flatMap(callsIn)) {
    const broken = viewOf(call.function.arguments)[BROKEN_ARGUMENTS];
    if (broken === undefined) continue;
    const holds = (one: unknown): boolean => viewOf(viewOf(one).function ?? one).arguments === broken;
    const index = given.messages.findIndex((message) => callsIn(message).some(holds));
    if (index >= 0) badRequest(`The arguments in messages[${index}].tool_calls are not a JSON object. Mend them`);
  }
  if (adapted.messages.filter(saysNothing).length <= given.messages.filter(saysNothing).length) return;
  const index = given.messages.findIndex(
    ({ role }, at) => given.messages[at - 1]?.role === "tool" && role !== "tool" && role !== "assistant",
  );
  badRequest(`The template wants an answer to the tool's result before messages[${index}].content. Add one`);
}

function adapted(template: Template, request: Request, { now, emulateTools }: RowOptions, counts: Counts): Prepared {
  const verified = adaptAndVerify(template, request, { now, emulateTools });
  if (verified.isMended) {
    refuseInventions(request, verified.request);
    count(counts, "mendedRows");
  }
  return { request: verified.request, text: verified.prompt, droppedReasoning: verified.droppedReasoning };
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

/** `base` is the prober for no variables. `givenText` is the rendering of `given`, if that is known. */
function verified(
  base: Prober,
  given: Request,
  options: RowOptions,
  counts: Counts,
  screen: Screen,
  givenText?: string,
): Prepared {
  const { template } = base;
  const cleaned = withoutPadding(withUsualSpelling(base, given, counts), counts);
  const read = withoutUnread(base, cleaned);
  const prober = proberOf(template, read, !isEmpty(read.tools));
  const request = withReasoningPlaced(prober, read);
  const known = cleaned === given && request.messages === given.messages ? givenText : undefined;
  return namingRowFields(given, request.messages.length - given.messages.length, () => {
    const asGiven = verifyAsGiven(prober, request, () => known ?? template.apply(request, { now: options.now }));
    return screened(asGiven ?? adapted(template, request, options, counts), screen);
  });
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
  if (!asIs) return verified(base, request, options, counts, screen);
  const text = template.apply(request, { now });
  const changes: Counts = {};
  const right = attempt(() => verified(base, request, options, changes, UNSCREENED, text));
  count(counts, "replacedSystem", changes.replacedSystem ?? 0);
  const isLossy = right instanceof TemplateError || right.text !== text;
  if (isLossy) count(counts, "lossyRows");
  const droppedReasoning = isLossy ? [] : right.droppedReasoning;
  return namingRowFields(given, 0, () => screened({ request, text, droppedReasoning }, screen));
}
