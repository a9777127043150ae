// Probes are short, and a template may drop in a long chat what it prints in a short one. So the chat itself is
// rendered once, with a tag in each text and call. Unlike `trace`, that needs no compiler.

import { badRequest, type Message, type Request } from "../../runtime/chat/request.ts";
import { markersIn, splitAtMarkers } from "../markers.ts";
import { callShape } from "../probe/calls.ts";
import { attempt } from "../probe/outcome.ts";
import { fieldsOf, type Prober } from "../probe/prober.ts";

const SHOWN_LENGTH = 40;
/** Letters and digits survive trimming, escaping and changes of case. */
const TAG = /zq\d+(?:text|call)/gi;

const tagOf = (index: number, part: "text" | "call"): string => `zq${index}${part}`;

function spokenText({ content }: Message): string {
  const texts = Array.isArray(content) ? content.map((part) => fieldsOf(part).text) : [content];
  return texts
    .filter((text) => typeof text === "string")
    .join("")
    .trim();
}

/** Templates look at how a text starts and ends, and cut it at markers. So a tag goes inside each stretch between them. */
function tagText(text: string, tag: string): string {
  const parts = splitAtMarkers(text);
  const tagged = parts.map((part, place) =>
    place % 2 ? part : part.replace(/[\p{L}\p{N}](?![\p{L}\p{N}])/u, `$&${tag}`),
  );
  return tagged.some((part, place) => part !== parts[place]) ? tagged.join("") : text + tag;
}

function tagContent(content: unknown, tag: string): unknown {
  if (typeof content === "string") return content.trim() ? tagText(content, tag) : content;
  if (!Array.isArray(content)) return content;
  return content.map((part) => {
    const fields = fieldsOf(part);
    return typeof fields.text === "string" ? { ...fields, text: tagContent(fields.text, tag) } : part;
  });
}

function tagMessage(message: Message, index: number, namedById: boolean): Message {
  const tagged = { ...message };
  if (message.content) tagged.content = tagContent(message.content, tagOf(index, "text"));
  if (!message.tool_calls) return tagged;
  const tag = tagOf(index, "call");
  tagged.tool_calls = message.tool_calls.map((call: { id: string; function: { name: string } }) =>
    namedById
      ? { ...call, id: call.id + tag }
      : { ...call, function: { ...call.function, name: call.function.name + tag } },
  );
  return tagged;
}

export function requireAllPrinted(prober: Prober, request: Request): void {
  const namedById = request.messages.some(({ tool_calls }) => tool_calls) && !!prober.learn(callShape)?.namedById;
  const messages = request.messages.map((message, index) => tagMessage(message, index, namedById));
  const prompt = attempt(() => prober.template.apply({ ...request, messages }));
  // Rendering will say the same, in its place.
  if (typeof prompt !== "string") return;
  const printed = new Set(prompt.match(TAG)?.map((tag) => tag.toLowerCase()));
  for (const [index, message] of request.messages.entries()) {
    if (message.tool_calls && !printed.has(tagOf(index, "call")))
      badRequest(`In this chat the template drops the call of ${message.tool_calls[0].function.name}`);
    const text = printed.has(tagOf(index, "text")) ? "" : spokenText(message);
    // A switch such as "/no_think", or a reply that is all reasoning, is meant to vanish.
    if (!text || prober.source.includes(text) || (message.role === "assistant" && markersIn(text).length)) continue;
    const shown = JSON.stringify(text.slice(0, SHOWN_LENGTH) + (text.length > SHOWN_LENGTH ? "…" : ""));
    badRequest(`In this chat the template drops the ${message.role} message ${shown}`);
  }
}
