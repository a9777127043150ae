// Datasets have their own words for roles, the system text and calls. These become the ones that templates read.
import { isEmpty } from "../../chat/adapt/content.ts";
import { renderTurn } from "../../chat/probe/calls.ts";
import { answer } from "../../chat/probe/messages.ts";
import type { Prober } from "../../chat/probe/prober.ts";
import { ask } from "../../chat/probe/shapes.ts";
import { SAMPLE } from "../../chat/probe/words.ts";
import { usualRole } from "../../chat/role-names.ts";
import type { Message, Request } from "../../runtime/chat/request.ts";
import { type Counts, count } from "../counts.ts";
import { editItems } from "./edit.ts";

const USUAL_ROLES = new Set(["user", "assistant", "system", "tool", "developer"]);
const MADE_UP = "zqrole";
/** Spellings are the data's, so there may be any number of them. */
const MOST_SPELLINGS = 1000;

const knownSpellings = (): Map<string, string> => new Map();

/** Whether the template gives `role` a form of its own, which `usual` wouldn't get. */
function isOwnRole(prober: Prober, role: string, usual: string): boolean {
  const [given, other, madeUp] = [role, usual, MADE_UP].map((name) => {
    const message = { ...ask(prober, SAMPLE), role: name };
    if (usual === "tool") return renderTurn(prober, [answer(prober), message]);
    return prober.render(usual === "assistant" ? [ask(prober), message] : [message]);
  });
  if (!given?.includes(SAMPLE) || given === other) return false;
  // Models differ in their word for a result's role, and some templates print any.
  if (usual === "tool" && role === role.toLowerCase()) return given !== madeUp;
  return given.toLowerCase() !== madeUp?.toLowerCase().replaceAll(MADE_UP, role.toLowerCase());
}

function roleFor(prober: Prober, role: string): string {
  const known = prober.learn(knownSpellings);
  let spelt = known.get(role);
  if (spelt === undefined) {
    const usual = usualRole(role);
    spelt = usual && !isOwnRole(prober, role, usual) ? usual : role;
    if (known.size < MOST_SPELLINGS) known.set(role, spelt);
  }
  return spelt;
}

const readsFunctionCall = ({ source }: Prober): boolean => /[.'"]function_call\b/.test(source);

function respelt(prober: Prober, message: Message): Message {
  const role = USUAL_ROLES.has(message.role) || message instanceof Map ? message.role : roleFor(prober, message.role);
  if (message.function_call == null || message.tool_calls != null || prober.learn(readsFunctionCall))
    return role === message.role ? message : { ...message, role };
  // OpenAI's older files have one call in a message.
  const { function_call, ...rest } = message;
  return { ...rest, role, tool_calls: [{ type: "function", function: function_call }] };
}

const printsSystemVariable = (prober: Prober): boolean =>
  !!prober.render([ask(prober)], { system: SAMPLE })?.includes(SAMPLE);

function withSystemMessage(prober: Prober, request: Request, counts: Counts): Request {
  const { system, ...rest } = request;
  const [first] = request.messages;
  if (first.role !== "system" && first.role !== "developer") {
    if (prober.learn(printsSystemVariable)) return request;
    return { ...rest, messages: [{ role: "system", content: system }, ...request.messages] };
  }
  if (system !== first.content) count(counts, "replacedSystem");
  return rest;
}

function withTools({ functions, ...rest }: Request): Request {
  return { ...rest, tools: functions.map((one: unknown) => ({ type: "function", function: one })) };
}

const readsFunctions = (prober: Prober): boolean =>
  !!prober.render([ask(prober)], { functions: `[{"name": "${SAMPLE}"}]` })?.includes(SAMPLE);

export function withUsualSpelling(prober: Prober, given: Request, counts: Counts): Request {
  const messages = editItems(given.messages, (message) => respelt(prober, message));
  let request = messages === given.messages ? given : { ...given, messages };
  const { system } = request;
  if (!isEmpty(system) && (typeof system === "string" || Array.isArray(system)))
    request = withSystemMessage(prober, request, counts);
  const hasFunctions = Array.isArray(request.functions) && request.functions.length > 0 && request.tools == null;
  return hasFunctions && !prober.learn(readsFunctions) ? withTools(request) : request;
}
