// Renders a chat with a tag in each of its texts, to see how often and in what form each is printed. Unlike `trace`,
// that needs no compiler.

import type { Message, Request } from "../../runtime/chat/request.ts";
import { isDict } from "../../runtime/values/kinds.ts";
import { splitAtMarkers } from "../markers.ts";
import { callShape } from "../probe/calls.ts";
import { unlessRefused } from "../probe/outcome.ts";
import { fieldsOf, type Prober } from "../probe/prober.ts";
import { functionOf, toolCarrier } from "../probe/tools.ts";
import { reasoningKey } from "./reasoning.ts";
import { isFunction } from "./tools.ts";

/** A text, a call, some reasoning or a tool on offer, and what the template does with it. */
export interface Printing {
  /** Of its message. */
  index: number;
  kind: "text" | "call" | "reasoning" | "tool";
  /** For a call or a tool, the name. */
  text: string;
  fault?: Fault;
  keepsEnd?: boolean;
}

export type Fault = "drops" | "cuts" | "repeats" | "encodes twice" | "prints as a list";

/** What a tag stands in: a text, a call's name or key, which may well be printed again, or a key that nothing reads. */
type Place = "text" | "name" | "key" | "unread";

/** Letters and digits survive trimming, escaping and changes of case. A quote after one shows how it is encoded. */
const TAG = /zq(\d+)z(\\")?/gi;

/** Templates look at how a text starts and ends, and cut it at markers. So tags go inside each stretch between them. */
function tagText(text: string, tag: () => string, once = false): string {
  const parts = splitAtMarkers(text).map((part, place) => {
    if (place % 2 || !/[\p{L}\p{N}]/u.test(part)) return part;
    const tagged = part.replace(/[\p{L}\p{N}](?![\p{L}\p{N}])/u, (letter) => letter + tag());
    const last = once ? -1 : tagged.trimEnd().lastIndexOf(" ");
    return last > 0 && /\w/.test(tagged[last - 1]) ? tagged.slice(0, last) + tag() + tagged.slice(last) : tagged;
  });
  const tagged = parts.join("");
  return tagged === text && !once ? text + tag() : tagged;
}

/** `prompt` is the chat's own. It decides if the template refuses the chat with the tags in it. */
export function printingsIn(prober: Prober, request: Request, prompt: string): Printing[] {
  const tags: { place: Place; count: number; isEscaped?: boolean }[] = [];
  const spans: [Printing, from: number, to: number][] = [];
  const tag = (place: Place = "text"): string => `zq${tags.push({ place, count: 0 }) - 1}z`;

  function noted<T>(index: number, kind: Printing["kind"], text: string, work: () => T): T {
    const from = tags.length;
    const tagged = work();
    spans.push([{ index, kind, text }, from, tags.length]);
    return tagged;
  }

  function tagTool(tool: object): object {
    const { name, ...rest } = functionOf(tool);
    return noted(0, "tool", `${name}`, () => ({ type: "function", function: { name: name + tag("name"), ...rest } }));
  }

  function tagValue(value: unknown): unknown {
    if (typeof value === "string") return value.trim() && tagText(value, tag, true);
    if (Array.isArray(value)) return value.map(tagValue);
    if (!isDict(value)) return value;
    return Object.fromEntries(Object.entries(fieldsOf(value)).map(([key, item]) => [key + tag("key"), tagValue(item)]));
  }

  function tagCall({ function: called, ...call }: Message): object {
    const values = called.arguments;
    const tagged = typeof values === "string" ? values.replace(/\w(?=")/, (end) => end + tag("key")) : tagValue(values);
    return prober.learn(callShape)?.namedById
      ? { ...call, id: call.id + tag("name"), function: { ...called, arguments: tagged } }
      : { ...call, function: { ...called, name: called.name + tag("name"), arguments: tagged } };
  }

  function tagMessage(message: Message, index: number): Message {
    const tagContent = (content: unknown, kind: Printing["kind"] = "text"): unknown => {
      if (Array.isArray(content)) return content.map((part) => tagContent(part));
      if (typeof content === "string")
        return content.trim() ? noted(index, kind, content, () => tagText(content, tag)) : content;
      const part = fieldsOf(content);
      const key = part.type === "thinking" ? "thinking" : "text";
      const text = part[key];
      if (typeof text !== "string" || !text.trim()) return content;
      const tagPart = (): object => ({ ...part, [key]: tagText(text, tag), [tag("unread")]: 0 });
      return noted(index, key === "text" ? key : "reasoning", text, tagPart);
    };
    const tagged = { ...message };
    const key = reasoningKey(prober, message);
    if (key) tagged[key] = tagContent(message[key], "reasoning");
    if (message.content) tagged.content = tagContent(message.content);
    if (message.tool_calls)
      tagged.tool_calls = message.tool_calls.map((call: Message) =>
        noted(index, "call", call.function.name, () => tagCall(call)),
      );
    return tagged;
  }

  const messages = request.messages.map(tagMessage);
  // A template may print a built-in tool in its own way, but it prints all the others or none.
  const tool = request.tools?.findLast(isFunction);
  const offer = tool && prober.learn(toolCarrier)?.(prober, [tagTool(tool)], messages);
  const tagged = unlessRefused(() => prober.template.apply({ ...request, messages, ...offer }));
  if (tagged === undefined)
    return spans.map(([one]) => ({ ...one, fault: prompt.includes(one.text.trim()) ? undefined : "cuts" }));
  for (const [, number, quote] of tagged.matchAll(TAG)) {
    const found = tags[+number];
    if (found) Object.assign(found, { count: found.count + 1, isEscaped: !!quote });
  }
  return spans.map(([printing, from, to]) => {
    const own = tags.slice(from, to);
    const wanted = own.filter(({ place }) => place !== "unread");
    const faults: [Fault, boolean][] = [
      ["drops", wanted.every(({ count }) => !count)],
      ["cuts", wanted.some(({ count }) => !count)],
      ["prints as a list", own.some(({ place, count }) => place === "unread" && count)],
      ["encodes twice", own.some(({ place, isEscaped }) => place === "key" && isEscaped)],
      ["repeats", own.some(({ place, count }) => place === "text" && count > 1)],
    ];
    return { ...printing, fault: faults.find(([, holds]) => holds)?.[0], keepsEnd: !!wanted.at(-1)?.count };
  });
}
