// Probes are short, and a template may drop in a long chat what it prints in a short one.
import { badRequest, type Message, type Request } from "../../runtime/chat/request.ts";
import { TemplateError } from "../../runtime/errors.ts";
import { markersIn } from "../markers.ts";
import { fieldsOf, type Prober } from "../probe/prober.ts";
import { trace } from "../trace/trace.ts";

const SHOWN_LENGTH = 40;

function textOf({ content }: Message): string {
  const texts = Array.isArray(content) ? content.map((part) => fieldsOf(part).text) : [content];
  return texts
    .filter((text) => typeof text === "string")
    .join("")
    .trim();
}

/** The messages' fields that reach the prompt, each as "index field". */
function printedFields({ template }: Prober, request: Request): Set<string> | undefined {
  try {
    const { spans } = trace(template, request);
    return new Set(spans.filter(({ path }) => path[0] === "messages").map(({ path }) => `${path[1]} ${path[2]}`));
  } catch (error) {
    // Rendering will say the same, in its place.
    if (error instanceof TemplateError) return undefined;
    throw error;
  }
}

export function requireAllPrinted(prober: Prober, request: Request): void {
  const printed = printedFields(prober, request);
  if (!printed) return;
  for (const [index, message] of request.messages.entries()) {
    if (message.tool_calls && !printed.has(`${index} tool_calls`))
      badRequest(`In this chat the template drops the call of ${message.tool_calls[0].function.name}`);
    const text = printed.has(`${index} content`) ? "" : textOf(message);
    // A switch such as "/no_think", or a reply that is all reasoning, is meant to vanish.
    if (!text || prober.source.includes(text) || (message.role === "assistant" && markersIn(text).length)) continue;
    const shown = JSON.stringify(text.slice(0, SHOWN_LENGTH) + (text.length > SHOWN_LENGTH ? "…" : ""));
    badRequest(`In this chat the template drops the ${message.role} message ${shown}`);
  }
}
