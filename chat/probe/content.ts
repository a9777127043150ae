// Whether a template wants a message's content as a string or as parts.
import type { Message } from "../../runtime/chat/request.ts";
import type { Fields } from "../../runtime/values/fields.ts";
import type { Prober } from "./prober.ts";
import { PREAMBLE, QUESTION, SAMPLE } from "./words.ts";

export interface ContentForms {
  string: boolean;
  /** A list of text parts. */
  parts: boolean;
  /** A list of strings, as some templates want a result. */
  strings?: boolean;
  /** Whether it prints nothing between two parts. */
  joinsParts?: boolean;
}

export const textPart = (text: string): Fields => ({ type: "text", text });

/** `render` gives the prompt of a chat in which one message has the content. */
export function formsIn(render: (content: unknown) => string | undefined): ContentForms {
  const inParts = render([textPart(SAMPLE), textPart(PREAMBLE)]) ?? "";
  return {
    string: render(SAMPLE)?.includes(SAMPLE) ?? false,
    // A template that prints the list itself shows its keys.
    parts: inParts.includes(SAMPLE) && inParts.includes(PREAMBLE) && !/text\\?['"]\s*:/.test(inParts),
    joinsParts: inParts.includes(SAMPLE + PREAMBLE),
  };
}

export const isPrinted = ({ string, parts, strings }: ContentForms): boolean => string || parts || !!strings;

export function inForm(forms: ContentForms, text: string): unknown {
  if (forms.strings) return [text];
  return forms.parts && !forms.string ? [textPart(text)] : text;
}

export function userForms(prober: Prober): ContentForms {
  return formsIn((content) => prober.render([{ role: "user", content }]));
}

export function ask(prober: Prober, text = QUESTION): Message {
  return { role: "user", content: inForm(prober.learn(userForms), text) };
}
