// A template that prints no calls gets the syntax of `emulateTools`, learnt as any template's own is.

import { unlessRefused } from "../../runtime/attempt.ts";
import type { Message, Request } from "../../runtime/chat/request.ts";
import { CHAT_DEFAULTS, type Template } from "../../runtime/chat/template.ts";
import { fieldsOf } from "../../runtime/values/fields.ts";
import { offersTools, roundsAsText } from "../adapt/emulate.ts";
import type { ChatMessage } from "../model/chat.ts";
import { readChat, readMessages } from "../model/read.ts";
import { writeMessage } from "../model/write.ts";
import { planVariables } from "../plan/thinking.ts";
import { capabilitiesOf } from "../probe/capabilities.ts";
import { Prober, proberOf } from "../probe/prober.ts";

function emulatingProber(prober: Prober): Prober {
  const { template, variables } = prober;
  const { string } = capabilitiesOf(prober).userForms;
  const write = (message: ChatMessage): Message => writeMessage({ ...message, form: string ? "string" : "parts" });
  const apply: Template["apply"] = (request, options) => {
    const messages = roundsAsText(readMessages(request.messages), true, true).map(write);
    return template.apply({ ...request, messages }, options);
  };
  return new Prober({ ...template, apply }, variables, true);
}

/**
 * Some templates print calls only beside `content: null`, which `apply` drops. Their models write calls all the same,
 * and `render` shows how.
 */
function nullKeepingProber(prober: Prober): Prober {
  const { template, variables } = prober;
  const apply: Template["apply"] = (request, options) => template.render({ ...CHAT_DEFAULTS, ...request }, options);
  const plain = new Prober({ ...template, apply }, variables, true);
  return capabilitiesOf(plain).callForm ? plain : prober;
}

/** The prober from which the format of a reply to this request is learnt. */
export function replyProber(template: Template, request: Request | undefined): Prober {
  const prober = proberOf(template, planVariables(template, fieldsOf(request)), true);
  if (capabilitiesOf(prober).callForm) return prober;
  // A reply may be read with a request that has only its tools.
  const messages = request?.messages?.slice(0, 1) ?? [{ role: "user" }];
  const isOffered = unlessRefused(() => offersTools(readChat({ ...fieldsOf(request), messages })));
  return prober.learn(isOffered ? emulatingProber : nullKeepingProber);
}
