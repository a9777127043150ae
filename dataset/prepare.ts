// From a row's request to one that the template prints in full.
import { adaptAndVerify } from "../chat/adapt/adapt.ts";
import type { Request } from "../runtime/chat/request.ts";
import type { Template } from "../runtime/chat/template.ts";
import { type Counts, count } from "./counts.ts";
import type { RowOptions } from "./options.ts";

export interface Prepared {
  /** Its messages keep the fields that they had, such as `weight`, but may have been split, joined or added to. */
  request: Request;
  /** What `apply` gives for it. */
  text: string;
  /** The places in `request.messages` of those whose reasoning is not in the text. The caller counts them. */
  droppedReasoning: number[];
}

/** Throws if the template would lose some of the request. Under `asIs` it changes nothing, and counts the losses. */
export function prepare(template: Template, request: Request, options: RowOptions, counts: Counts): Prepared {
  const { now, asIs, emulateTools } = options;
  if (asIs) return { request, text: template.apply(request, { now }), droppedReasoning: [] };
  const verified = adaptAndVerify(template, request, { now, emulateTools });
  if (verified.isMended) count(counts, "mendedRows");
  return { request: verified.request, text: verified.prompt, droppedReasoning: verified.droppedReasoning };
}
