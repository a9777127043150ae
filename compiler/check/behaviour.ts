// What probes reveal of a template as a whole.
import { markersIn } from "../markers.ts";
import { callShape, reasoningField, THINKING } from "../probe/calls.ts";
import { answer, instruct, printsDocuments, printsPart, systemShapes } from "../probe/messages.ts";
import { type Prober, proberOf } from "../probe/prober.ts";
import { ask, isPrinted } from "../probe/shapes.ts";
import { toolCarrier } from "../probe/tools.ts";
import { ANSWER, FOLLOW_UP, QUESTION, REMARK, THOUGHT } from "../probe/words.ts";
import { formatOf } from "../reply/reply.ts";
import type { Remark } from "./finding.ts";
import type { Outline } from "./outline.ts";
import { IMAGE, IMAGE_URL } from "./samples.ts";

export type Support = Record<"system" | "tools" | "toolCalls" | "documents" | "images" | "reasoning", boolean>;

export function supportOf(prober: Prober): Support {
  const withTools = proberOf(prober.template, undefined, true);
  return {
    system: isPrinted(prober.learn(systemShapes)),
    tools: !!withTools.learn(toolCarrier),
    toolCalls: !!withTools.learn(callShape),
    documents: printsDocuments(prober),
    images: [IMAGE, IMAGE_URL].some((part) => printsPart(prober, part)),
    reasoning: !!withTools.learn(reasoningField) || !!formatOf(prober.template).reasoning,
  };
}

function mentionOf({ uses }: Outline, name: string): number {
  return uses.findLast(({ node }) => node.kind === "name" && node.name === name)?.node.at ?? 0;
}

function generationPrompt(prober: Prober, outline: Outline): Remark[] {
  const chats = [[ask(prober)], [ask(prober), answer(prober)]];
  const [[plain, prompted], [answered]] = chats.map((chat) =>
    [false, true].map((add_generation_prompt) => prober.render(chat, { add_generation_prompt })),
  );
  if (!plain?.includes(QUESTION) || plain !== prompted || !answered?.includes(ANSWER)) return [];
  const ending = plain.slice(plain.lastIndexOf(QUESTION) + QUESTION.length).trim();
  const [before, after] = answered.slice(answered.lastIndexOf(QUESTION) + QUESTION.length).split(ANSWER);
  const opener = markersIn(ending).at(-1) ?? ending;
  const remark = { at: mentionOf(outline, "add_generation_prompt"), rule: "generation-prompt" };
  const say = (severity: Remark["severity"], why: string): Remark[] => [
    { ...remark, severity, message: `Ignores add_generation_prompt${why}` },
  ];
  if (before.trim().length > ending.length) return say("warning", ", so a prompt never opens the assistant's turn");
  if (opener && after?.includes(opener) && after.trim().endsWith(ending))
    return say("warning", ", and opens a new turn even after the assistant's last");
  return say("note", ", but a user's turn already ends where the assistant starts");
}

function beginning(prober: Prober, outline: Outline, tokenizerAddsBos: boolean): Remark[] {
  const bos = String(prober.specialTokens.bos_token);
  const chat = [ask(prober), answer(prober), ask(prober, FOLLOW_UP)];
  const prompts = [chat, [instruct(prober), ...chat]].map((messages) => prober.render(messages)?.trimStart() ?? "");
  const rests = prompts.filter((text) => bos && text.startsWith(bos)).map((text) => text.slice(bos.length).trimStart());
  const remark = { at: mentionOf(outline, "bos_token"), rule: "double-bos" };
  if (rests.some((rest) => rest.startsWith(bos)))
    return [{ ...remark, severity: "warning", message: "The prompt starts with the BOS token twice" }];
  if (!rests.length || !tokenizerAddsBos) return [];
  const message =
    "Both the template and the tokenizer add the BOS token. Tokenize its text with add_special_tokens=False, or it is doubled";
  return [{ ...remark, severity: "note", message }];
}

/** How the chat ends may change as it goes on; what stands up to the end of an answer should not. */
function history(prober: Prober, { reasoning }: Support): Remark[] {
  const rewrites = (start: Parameters<Prober["render"]>[0], rest = {}): boolean => {
    const now = prober.render(start, rest);
    const later = prober.render([...start, ask(prober, FOLLOW_UP), answer(prober, REMARK)], rest);
    return !!now?.includes(ANSWER) && !!later && !later.startsWith(now.slice(0, now.indexOf(ANSWER) + ANSWER.length));
  };
  const chat = [ask(prober), answer(prober)];
  const field = prober.learn(reasoningField);
  const thought = field
    ? { ...answer(prober), [field]: THOUGHT }
    : answer(prober, `<think>\n${THOUGHT}\n</think>\n\n${ANSWER}`);
  const remark = { at: 0, rule: "rewrites-history" };
  const cost = "A longer chat's prompt doesn't start with the shorter one's";
  if (reasoning && [{}, THINKING].some((rest) => rewrites([chat[0], thought], rest)))
    return [{ ...remark, severity: "note", message: `Rewrites earlier turns, to drop their reasoning. ${cost}` }];
  if (!rewrites(chat) && !rewrites([instruct(prober), ...chat])) return [];
  return [{ ...remark, severity: "warning", message: `Rewrites earlier turns. ${cost}` }];
}

export function behaviour(prober: Prober, outline: Outline, support: Support, tokenizerAddsBos: boolean): Remark[] {
  return [
    ...generationPrompt(prober, outline),
    ...beginning(prober, outline, tokenizerAddsBos),
    ...history(prober, support),
  ];
}
