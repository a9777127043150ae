// Which roles a template prints, and where they may stand.
import type { Message } from "../../runtime/chat/request.ts";
import type { Fields, Prober } from "./prober.ts";
import { ask, inShape, type Shapes, shapesIn, textPart, userShapes } from "./shapes.ts";
import { prints, renderChat } from "./tools.ts";
import { ANSWER, FOLLOW_UP, PREAMBLE, QUESTION, SAMPLE } from "./words.ts";

export function assistantShapes(prober: Prober): Shapes {
  return shapesIn((content) =>
    renderChat(prober, [ask(prober), { role: "assistant", content }, ask(prober, FOLLOW_UP)]),
  );
}

export function answer(prober: Prober, text = ANSWER): Message {
  return { role: "assistant", content: inShape(prober.learn(assistantShapes), text) };
}

export function systemShapes(prober: Prober): Shapes {
  return shapesIn((content) => renderChat(prober, [{ role: "system", content }, ask(prober)]));
}

export function instruct(prober: Prober, text = SAMPLE, role = "system"): Message {
  return { role, content: inShape(prober.learn(systemShapes), text) };
}

/** A template that prints any role as it comes doesn't know this one, and nor does its model. */
export function knowsDeveloper(prober: Prober): boolean {
  const [known, madeUp] = ["developer", "zqrole"].map((role) =>
    renderChat(prober, [instruct(prober, SAMPLE, role), ask(prober)])?.toLowerCase(),
  );
  return !!known?.includes(SAMPLE) && known !== madeUp?.replaceAll("zqrole", "developer");
}

/** Some templates print the system message only inside a user's message that comes last. */
export function keepsSystemAfterAnswer(prober: Prober): boolean {
  return prints(prober, [SAMPLE], [instruct(prober), ask(prober), answer(prober)]);
}

export function takesLateSystem(prober: Prober): boolean {
  const chat = [instruct(prober, PREAMBLE), ask(prober), answer(prober), instruct(prober), ask(prober, FOLLOW_UP)];
  return prints(prober, [PREAMBLE, SAMPLE], chat);
}

export function takesTwoSystems(prober: Prober): boolean {
  return prints(prober, [PREAMBLE, SAMPLE], [instruct(prober, PREAMBLE), instruct(prober), ask(prober)]);
}

/** Whether a role may speak twice in a row. */
export function takesRepeats(prober: Prober): boolean {
  const chat = [ask(prober), ask(prober, SAMPLE), answer(prober), answer(prober, PREAMBLE), ask(prober, FOLLOW_UP)];
  return prints(prober, [QUESTION, SAMPLE, ANSWER, PREAMBLE], chat);
}

/** Whether a part of this type, such as an image, leaves a mark in the prompt other than its own keys. */
export function printsPart(prober: Prober, part: Fields): boolean {
  const [without, withPart] = [[], [part]].map((parts) =>
    renderChat(prober, [{ role: "user", content: [...parts, textPart(QUESTION)] }]),
  );
  if (!prober.learn(userShapes).parts || withPart === undefined) return false;
  return withPart.replace(/\s/g, "") !== without?.replace(/\s/g, "") && !/type\\?['"]\s*:/.test(withPart);
}

export function printsDocuments(prober: Prober): boolean {
  const documents = [{ doc_id: 0, title: SAMPLE, text: SAMPLE }];
  return [false, true].some((add_generation_prompt) =>
    prints(prober, [SAMPLE], [ask(prober)], { documents, add_generation_prompt }),
  );
}
