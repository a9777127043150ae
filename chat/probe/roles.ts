// Questions about a role, a field or a word that a request brings. Their answers are remembered under what was asked.
import type { Message } from "../../runtime/chat/request.ts";
import type { Fields } from "../../runtime/values/fields.ts";
import { knowsResultRole, renderTurn, sampleCall, sampleResult } from "./calls.ts";
import { ask, type ContentForms, formsIn, textPart } from "./content.ts";
import { answer } from "./messages.ts";
import type { Prober } from "./prober.ts";
import { renderChat } from "./tools.ts";
import { FOLLOW_UP, MADE_UP_ROLE, PREAMBLE, SAMPLE } from "./words.ts";

/** A small chat in which a message of this role has these fields. */
function renderWith(prober: Prober, role: string, fields: Fields): string | undefined {
  const message: Message = { ...ask(prober, PREAMBLE), role, ...fields };
  if (role === "user") return renderChat(prober, [message]);
  if (role === "tool") return renderTurn(prober, [sampleCall(prober), { ...sampleResult(prober), ...fields }]);
  if (role === "assistant") return renderTurn(prober, [{ ...answer(prober), ...fields }]);
  const chats = [
    [message, ask(prober)],
    [ask(prober), message],
  ];
  return chats.map((chat) => renderChat(prober, chat) ?? "").join("");
}

/** For a role that is none of the usual ones. */
export const roleForms = (prober: Prober, role: string): ContentForms =>
  prober.remember(`forms ${role}`, () => formsIn((content) => renderWith(prober, role, { content })));

/** Whether the template gives `name` a form of its own, which `usual`, the role that it stands for, wouldn't get. */
export function isOwnRole(prober: Prober, name: string, usual: string): boolean {
  return prober.remember(`role ${name}`, () => {
    const [given, other, madeUp] = [name, usual, MADE_UP_ROLE].map((role) => {
      const message = { ...ask(prober, SAMPLE), role };
      if (usual === "tool") return renderTurn(prober, [answer(prober), message]);
      return prober.render(usual === "assistant" ? [ask(prober), message] : [message]);
    });
    if (!given?.includes(SAMPLE) || given === other) return false;
    // Models differ in their word for a result's role, and a template that knows none prints any.
    if (usual === "tool" && name === name.toLowerCase() && !prober.learn(knowsResultRole)) return given !== madeUp;
    return given.toLowerCase() !== madeUp?.toLowerCase().replaceAll(MADE_UP_ROLE, name.toLowerCase());
  });
}

/** Whether a part, such as an image, leaves a mark in the prompt other than its own keys. */
export function printsPart(prober: Prober, part: Fields, role = "user"): boolean {
  const [without, withPart] = [[], [part]].map((parts) =>
    renderWith(prober, role, { content: [...parts, textPart(SAMPLE)] })?.replace(/\s/g, ""),
  );
  return (
    !!withPart?.includes(SAMPLE) && withPart !== without && !/type\\?['"]:/.test(withPart.replace(without ?? "", ""))
  );
}

/** Whether a message's field changes the prompt. */
export function readsField(prober: Prober, role: string, key: string, value: unknown): boolean {
  const reads = (sample: unknown): boolean =>
    renderWith(prober, role, { [key]: sample }) !== renderWith(prober, role, {});
  return typeof value === "string" ? prober.remember(`field ${role} ${key}`, () => reads(SAMPLE)) : reads(value);
}

/** Whether the template takes a word out of a text and keeps the rest, as it does with a switch such as `/no_think`. */
export function takesAsSwitch(prober: Prober, role: string, word: string): boolean {
  return prober.remember(`switch ${role} ${word}`, () => {
    const text = renderWith(prober, role, { content: ask(prober, `${SAMPLE} ${word} ${FOLLOW_UP}`).content });
    return new RegExp(`${SAMPLE}\\s*${FOLLOW_UP}`).test(text ?? "");
  });
}
