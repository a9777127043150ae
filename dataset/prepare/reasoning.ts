// Reasoning comes in a field or between <think> tags, and goes where the template prints it.
import { isEmpty } from "../../chat/adapt/content.ts";
import { placeReasoning, reasoningKey } from "../../chat/adapt/reasoning.ts";
import {
  callMessage,
  callShape,
  preamblePlace,
  printsThinkingPart,
  reasoningField,
  renderTurn,
} from "../../chat/probe/calls.ts";
import { answer } from "../../chat/probe/messages.ts";
import type { Prober } from "../../chat/probe/prober.ts";
import { ANSWER, THOUGHT } from "../../chat/probe/words.ts";
import { learnReasoning } from "../../chat/reply/learn-reasoning.ts";
import type { Message, Request } from "../../runtime/chat/request.ts";
import { editItems } from "./edit.ts";

type Tags = readonly [opener: string, closer: string];

const THINK: Tags = ["<think>", "</think>"];
const STARTS_THINKING = /^\s*<think>/;

const inline = ([opener, closer]: Tags, thought: string, text: string): string =>
  `${opener}\n${thought}\n${closer}\n\n${text}`;

/** Whether the template prints the reasoning of `message` in a form that it doesn't give to <think> tags. */
function printsApart(prober: Prober, message: Message, text: string): boolean {
  const [apart, within] = [
    placeReasoning(prober, { ...message, reasoning_content: THOUGHT }),
    { ...message, ...answer(prober, inline(THINK, THOUGHT, text)) },
  ].map((one) => renderTurn(prober, [one])?.replace(/\s/g, ""));
  return !!apart?.includes(THOUGHT) && apart !== within;
}

const printsApartInAnswer = (prober: Prober): boolean => printsApart(prober, answer(prober), ANSWER);

function printsApartInCall(prober: Prober): boolean {
  const shape = prober.learn(callShape);
  return !!shape && printsApart(prober, callMessage(shape), "");
}

/** For a template with no field for reasoning: the model's own tags, if it prints what is between them. */
function ownTags(prober: Prober): Tags | undefined {
  if (prober.learn(reasoningField) || prober.learn(printsThinkingPart)) return undefined;
  const learnt = prober.learn(learnReasoning);
  if (!learnt) return undefined;
  const tags: Tags = [learnt.opener, learnt.closers[0]];
  const text = renderTurn(prober, [answer(prober, inline(tags, THOUGHT, ANSWER))]) ?? "";
  return [THOUGHT, ...tags].every((word) => text.split(word).length === 2) ? tags : undefined;
}

function fromInline(prober: Prober, message: Message): Message {
  const { content } = message;
  if (typeof content !== "string" || !STARTS_THINKING.test(content)) return message;
  const end = content.indexOf(THINK[1]);
  if (end < 0 || !prober.learn(message.tool_calls ? printsApartInCall : printsApartInAnswer)) return message;
  const reasoning_content = content.slice(0, end).replace(STARTS_THINKING, "").trim();
  return placeReasoning(prober, {
    ...message,
    reasoning_content,
    content: content.slice(end + THINK[1].length).trimStart(),
  });
}

function fromField(prober: Prober, message: Message, key: string): Message {
  const tags = prober.learn(ownTags);
  if (!tags) return placeReasoning(prober, message);
  const { [key]: thought, ...rest } = message;
  const text = isEmpty(message.content) ? "" : message.content;
  const fits = typeof text === "string" && !text.includes(tags[1]) && thought.trim();
  if (!fits || (message.tool_calls && prober.learn(preamblePlace) !== "beside")) return message;
  return { ...(rest as Message), content: inline(tags, thought.trim(), text) };
}

export function withReasoningPlaced(prober: Prober, request: Request): Request {
  const messages = editItems(request.messages, (message) => {
    if (message.role !== "assistant") return message;
    const key = reasoningKey(prober, message);
    return key && message[key] ? fromField(prober, message, key) : fromInline(prober, message);
  });
  return messages === request.messages ? request : { ...request, messages };
}
