// What probes reveal of a template as a whole.

import { capabilitiesOf } from "../../../chat/probe/capabilities.ts";
import { ask, isPrinted } from "../../../chat/probe/content.ts";
import { sharedStart } from "../../../chat/probe/markers.ts";
import { answer, instruct, printsDocuments } from "../../../chat/probe/messages.ts";
import { type Prober, proberOf } from "../../../chat/probe/prober.ts";
import { printsPart } from "../../../chat/probe/roles.ts";
import { ANSWER, FOLLOW_UP, QUESTION } from "../../../chat/probe/words.ts";
import { formatOf } from "../../../chat/reply/reply.ts";
import { turnsFor } from "../chats.ts";
import type { Diagnostic } from "../finding.ts";
import type { Outline } from "../outline.ts";
import { IMAGE, IMAGE_URL } from "../samples.ts";
import type { Subject } from "../subject.ts";
import { doubleEncodingDiagnostics } from "./arguments.ts";
import { cutDiagnostics } from "./cuts.ts";
import { headerDiagnostics } from "./headers.ts";
import { emptyReasoningDiagnostics, rewriteDiagnostics } from "./history.ts";
import { schemaDiagnostics } from "./schemas.ts";

export type Support = Record<"system" | "tools" | "toolCalls" | "documents" | "images" | "reasoning", boolean>;

export function supportOf(prober: Prober): Support {
  const withTools = proberOf(prober.template, undefined, true);
  return {
    system: isPrinted(capabilitiesOf(prober).systemForms),
    tools: !!capabilitiesOf(withTools).toolCarrier,
    toolCalls: !!capabilitiesOf(withTools).callForm,
    documents: printsDocuments(prober),
    images: [IMAGE, IMAGE_URL].some((part) => printsPart(prober, part)),
    reasoning: !!capabilitiesOf(withTools).reasoningField || !!formatOf(prober.template).reasoning,
  };
}

function lastMentionOf({ expressions }: Outline, name: string): number {
  return expressions.findLast(({ node }) => node.kind === "name" && node.name === name)?.node.at ?? 0;
}

function generationPrompt(prober: Prober, outline: Outline): Diagnostic[] {
  const question = [ask(prober)];
  const chats = [question, [...question, answer(prober)], [...question, answer(prober), ask(prober, FOLLOW_UP)]];
  const [asked, answered, continued] = chats.map((chat) => prober.render(chat));
  if (asked !== prober.render(question, { add_generation_prompt: true })) return [];
  if (!asked?.includes(QUESTION) || !answered?.includes(ANSWER)) return [];
  const behind = (word: string, text = ""): string => (text.split(word).at(-1) as string).trim();
  const [header] = behind(QUESTION, answered).split(ANSWER);
  const closing = behind(ANSWER, answered);
  const appended = closing.slice(sharedStart(closing, behind(ANSWER, continued))).trim();
  const diagnostic = { at: lastMentionOf(outline, "add_generation_prompt"), rule: "generation-prompt" };
  const say = (severity: Diagnostic["severity"], why: string): Diagnostic[] => [
    { ...diagnostic, severity, message: `Ignores add_generation_prompt${why}` },
  ];
  if (appended && appended !== prober.specialTokens.eos_token && asked.trimEnd().endsWith(appended))
    return say("warning", ", and opens a new turn even after the assistant's last");
  if (header.trim().length > behind(QUESTION, asked).length)
    return say("warning", ", so a prompt never opens the assistant's turn");
  return say("note", ", but a user's turn already ends where the assistant starts");
}

function doubledBos(prober: Prober, outline: Outline, tokenizerAddsBos: boolean): Diagnostic[] {
  const bos = String(prober.specialTokens.bos_token);
  const chat = [ask(prober), answer(prober), ask(prober, FOLLOW_UP)];
  const prompts = [chat, [instruct(prober), ...chat]].map((messages) => prober.render(messages)?.trimStart() ?? "");
  const rests = prompts.filter((text) => bos && text.startsWith(bos)).map((text) => text.slice(bos.length).trimStart());
  const diagnostic = { at: lastMentionOf(outline, "bos_token"), rule: "double-bos" };
  if (rests.some((rest) => rest.startsWith(bos)))
    return [{ ...diagnostic, severity: "warning", message: "The prompt starts with the BOS token twice" }];
  if (!rests.length || !tokenizerAddsBos) return [];
  const message =
    "Both the template and the tokenizer add the BOS token. Tokenize its text with add_special_tokens=False, or it is doubled";
  return [{ ...diagnostic, severity: "note", message }];
}

export function behaviourDiagnostics(subject: Subject, support: Support, tokenizerAddsBos: boolean): Diagnostic[] {
  const { prober, outline } = subject;
  const turns = turnsFor(subject);
  return [
    ...generationPrompt(prober, outline),
    ...doubledBos(prober, outline, tokenizerAddsBos),
    ...rewriteDiagnostics(subject, turns, support.reasoning),
    ...emptyReasoningDiagnostics(subject, turns),
    ...headerDiagnostics(subject, turns),
    ...cutDiagnostics(subject),
    ...schemaDiagnostics(subject),
    ...doubleEncodingDiagnostics(subject),
  ];
}
