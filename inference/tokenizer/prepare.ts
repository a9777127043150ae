// The one way from a request to the prompt that a model is given. A tokenizer's `prepare` goes on to the ids.
import { type Adapted, type AdaptOptions, adaptChat } from "../../chat/adapt/adapt.ts";
import { readChat } from "../../chat/model/read.ts";
import { type Plan, type PlanOptions, planReply } from "../../chat/plan/reply.ts";
import type { Request } from "../../runtime/chat/request.ts";
import type { RenderOptions, Template } from "../../runtime/chat/template.ts";

export type PrepareOptions = PlanOptions & AdaptOptions & RenderOptions;

export interface PreparedPrompt {
  plan: Plan;
  adapted: Adapted;
}

export function preparePrompt(template: Template, request: Request, options: PrepareOptions = {}): PreparedPrompt {
  const { emulateTools, onChange, now } = options;
  const plan = planReply(template, readChat(request), options);
  return { plan, adapted: adaptChat(template, plan.chat, { emulateTools, onChange, now }) };
}
