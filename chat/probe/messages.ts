// Which roles a template prints, and where they may stand.
import type { Message } from "../../runtime/chat/request.ts";
import { ask, type ContentForms, formsIn, inForm } from "./content.ts";
import type { Prober } from "./prober.ts";
import { prints, renderChat } from "./tools.ts";
import { ANSWER, FOLLOW_UP, MADE_UP_ROLE, PREAMBLE, QUESTION, SAMPLE } from "./words.ts";

export function assistantForms(prober: Prober): ContentForms {
  return formsIn((content) =>
    renderChat(prober, [ask(prober), { role: "assistant", content }, ask(prober, FOLLOW_UP)]),
  );
}

export function answer(prober: Prober, text = ANSWER): Message {
  return { role: "assistant", content: inForm(prober.learn(assistantForms), text) };
}

export function systemForms(prober: Prober): ContentForms {
  return formsIn((content) => renderChat(prober, [{ role: "system", content }, ask(prober)]));
}

export function instruct(prober: Prober, text = SAMPLE, role = "system"): Message {
  return { role, content: inForm(prober.learn(systemForms), text) };
}

/** A template that prints any role as it comes doesn't know this one, and nor does its model. */
export function knowsDeveloper(prober: Prober): boolean {
  const [known, madeUp] = ["developer", MADE_UP_ROLE].map((role) =>
    renderChat(prober, [instruct(prober, SAMPLE, role), ask(prober)])?.toLowerCase(),
  );
  return !!known?.includes(SAMPLE) && known !== madeUp?.replaceAll(MADE_UP_ROLE, "developer");
}

export function keepsSystemAfterAnswer(prober: Prober): boolean {
  return prints(prober, [SAMPLE], [instruct(prober), ask(prober), answer(prober)]);
}

/** Some templates print a late system message, but at the top, which changes the start of every later prompt. */
export function takesLateSystem(prober: Prober): boolean {
  const chat = [instruct(prober, PREAMBLE), ask(prober), answer(prober), instruct(prober), ask(prober, FOLLOW_UP)];
  return new RegExp(`${PREAMBLE}[^]*${ANSWER}[^]*${SAMPLE}`).test(renderChat(prober, chat) ?? "");
}

export function takesTwoSystems(prober: Prober): boolean {
  return prints(prober, [PREAMBLE, SAMPLE], [instruct(prober, PREAMBLE), instruct(prober), ask(prober)]);
}

export function takesRepeats(prober: Prober): boolean {
  const chat = [ask(prober), ask(prober, SAMPLE), answer(prober), answer(prober, PREAMBLE), ask(prober, FOLLOW_UP)];
  return prints(prober, [QUESTION, SAMPLE, ANSWER, PREAMBLE], chat);
}

export const printsSystemVariable = (prober: Prober): boolean =>
  !!prober.render([ask(prober)], { system: SAMPLE })?.includes(SAMPLE);

export function printsDocuments(prober: Prober): boolean {
  const documents = [{ doc_id: 0, title: SAMPLE, text: SAMPLE }];
  return [false, true].some((add_generation_prompt) =>
    prints(prober, [SAMPLE], [ask(prober)], { documents, add_generation_prompt }),
  );
}
