// A template that prints no calls gets the syntax of `emulateTools`, learnt as any template's own is.
import type { Message, Request } from "../../runtime/chat/request.ts";
import type { Template } from "../../runtime/chat/template.ts";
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

/** The prober from which the format of a reply to this request is learnt. */
export function replyProber(template: Template, request: Request | undefined): Prober {
  const prober = proberOf(template, request, true);
  return prober.learn(callShape) || !offersTools(request) ? prober : prober.learn(emulatingProber);
}
