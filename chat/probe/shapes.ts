// Whether a template wants a message's content as a string or as parts.
import type { Message } from "../../runtime/chat/request.ts";
import type { Fields, Prober } from "./prober.ts";
import { PREAMBLE, QUESTION, SAMPLE } from "./words.ts";

export interface Shapes {
  string: boolean;
  /** A list of text parts. */
  parts: boolean;
  /** A list of strings, as some templates want a result. */
  strings?: boolean;
}

export const textPart = (text: string): Fields => ({ type: "text", text });

/** `render` gives the prompt of a chat in which one message has the content. */
export function shapesIn(render: (content: unknown) => string | undefined): Shapes {
  const inParts = render([textPart(SAMPLE), textPart(PREAMBLE)]) ?? "";
  return {
    string: render(SAMPLE)?.includes(SAMPLE) ?? false,
    // A template that prints the list itself shows its keys.
    parts: inParts.includes(SAMPLE) && inParts.includes(PREAMBLE) && !/text\\?['"]\s*:/.test(inParts),
  };
}

export const isPrinted = ({ string, parts, strings }: Shapes): boolean => string || parts || !!strings;

export function inShape(shapes: Shapes, text: string): unknown {
  if (shapes.strings) return [text];
  return shapes.parts && !shapes.string ? [textPart(text)] : text;
}

export function userShapes(prober: Prober): Shapes {
  return shapesIn((content) => prober.render([{ role: "user", content }]));
}

export function ask(prober: Prober, text = QUESTION): Message {
  return { role: "user", content: inShape(prober.learn(userShapes), text) };
}
