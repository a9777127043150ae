// A template that prints no calls gets the syntax of `emulateTools`, learnt as any template's own is.
import type { Message, Request } from "../../runtime/chat/request.ts";
import { CHAT_DEFAULTS, type Template } from "../../runtime/chat/template.ts";
import { offersTools, roundsAsText } from "../adapt/emulate.ts";
import { callShape } from "../probe/calls.ts";
import { Prober, proberOf } from "../probe/prober.ts";
import { inShape, userShapes } from "../probe/shapes.ts";

function emulatingProber(prober: Prober): Prober {
  const { template, variables } = prober;
  const shaped = (message: Message): Message =>
    typeof message.content === "string"
      ? { ...message, content: inShape(prober.learn(userShapes), message.content) }
      : message;
  const apply: Template["apply"] = (request, options) => {
    const messages = roundsAsText(request.messages, true, true).map(shaped);
    return template.apply({ ...request, messages }, options);
  };
  return new Prober({ ...template, apply }, variables, true);
}

/**
 * Some templates print calls only beside `content: null`, which `apply` drops. Their models write calls all the same,
 * and `render` shows how.
 */
function nullKeepingProber(prober: Prober): Prober {
  const { template, variables, source } = prober;
  if (!source.includes("tool_calls")) return prober;
  const apply: Template["apply"] = (request, options) => template.render({ ...CHAT_DEFAULTS, ...request }, options);
  const plain = new Prober({ ...template, apply }, variables, true);
  return plain.learn(callShape) ? plain : prober;
}

/** The prober from which the format of a reply to this request is learnt. */
export function replyProber(template: Template, request: Request | undefined): Prober {
  const prober = proberOf(template, request, true);
  if (prober.learn(callShape)) return prober;
  return prober.learn(offersTools(request) ? emulatingProber : nullKeepingProber);
}
