// Turns a template's reply format into transformers' `response_template`, and tries that on sample replies.
import { isDeepStrictEqual } from "node:util";
import { fromEachMarker, markersIn } from "../../../chat/probe/markers.ts";
import { literalsIn, literalText, type ReplyFormat } from "../../../chat/reply/format/tree.ts";
import { formatOf } from "../../../chat/reply/reply.ts";
import type { Template } from "../../../runtime/chat/template.ts";
import { callsField, type Surroundings } from "./calls.ts";
import { readResponse } from "./read.ts";
import { PARAMETER_TYPES, type Sample, samplesOf } from "./samples.ts";
import { anyOf, END_OF_TEXT, exactly, inexpressible, loosely, type ResponseTemplate } from "./spec.ts";

const MOST_ENDING_WORDS = 8;

const trimmed = (text: string): string => loosely(text.trim());

/** Where a reply starts in a prompt: after its last marker, but before any reasoning that the prompt opens. */
function anchorOf(prompts: string[], { reasoning }: ReplyFormat): string {
  const opener = literalText(reasoning?.open.accepted.options.at(-1) ?? []).trim();
  const anchors = prompts.map((prompt) => {
    const header = opener && prompt.includes(opener) ? prompt.slice(0, prompt.lastIndexOf(opener)) : prompt;
    return (fromEachMarker(header).at(-1) ?? header).trim();
  });
  if (anchors.includes("")) inexpressible("nothing in its prompt shows where a reply starts");
  return anyOf(anchors.map(loosely));
}

function surroundingsOf({ text, reasoning, calls, endings, markers }: ReplyFormat): Surroundings & { final: string } {
  const openings = [text.open, reasoning?.open, calls?.open].map((open) => [open?.own, open?.afterReasoning]);
  const inner = literalsIn([openings, reasoning?.close, calls?.afterText, calls?.run, calls?.close]).join("\0");
  // What follows a marker that only ends a turn is padding.
  const finals = endings.first.filter((one) => markersIn(one).length && !inner.includes(one));
  const [first, all, final] = [endings.first, endings.all, finals].map((texts) => anyOf(texts.map(exactly)));
  const closers = reasoning?.close.options.map((option) => trimmed(literalText(option)));
  return {
    start: closers ? `(?:^|(?<=${anyOf(closers)}\\s*))` : "^",
    ending: `${final}.*|${first}(?:\\s*${all})*\\s*${END_OF_TEXT}`,
    final,
    closers: markers.filter((marker) => /\/|end/i.test(marker) && /call/i.test(marker)),
    isInner: (one) => !finals.some((marker) => one.includes(marker)),
    announcers: markers.filter((marker) => /^<\|.*\|>$/.test(marker) && !endings.all.includes(marker)),
  };
}

function fieldsOf(format: ReplyFormat): ResponseTemplate["fields"] {
  const { text, reasoning } = format;
  const around = surroundingsOf(format);
  const textsOf = ({ accepted }: typeof text.open): string[] =>
    accepted.options.map(literalText).filter(around.isInner);
  const fields: ResponseTemplate["fields"] = {};
  if (reasoning) {
    if (!reasoning.open.accepted.options.length) inexpressible("no marker opens its reasoning");
    const closers = anyOf(reasoning.close.options.map((option) => trimmed(literalText(option))));
    fields.reasoning_content = {
      open_pattern: `^\\s*${anyOf(textsOf(reasoning.open).map(trimmed))}`,
      close_pattern: `${closers}\\s*|(?=${around.final})`,
      content: "text",
    };
  }
  const calls = format.calls && callsField(format.calls, around);
  if (calls) fields.tool_calls = calls.field;
  // The text that closes the content is dropped, so this lists all that is no part of the message.
  const textOpeners = [...textsOf(text.open), literalText(text.open.own)]
    .filter((one) => one.trim())
    .map((one) => trimmed(one) + (/\w\s+$/.test(one) ? "\\n" : ""));
  const dropped = [
    `\\s*(?:${around.ending})`,
    ...(textOpeners.length ? [`${around.start}\\s*${anyOf(textOpeners)}\\s*`] : []),
    ...(calls?.trailer ? [calls.trailer] : []),
  ];
  fields.content = { close_pattern: dropped.join("|"), content: "text", repeats: true, join: "\n" };
  return fields;
}

function check(spec: ResponseTemplate, { what, prompt, reply, message }: Sample): void {
  let read: unknown;
  try {
    const {
      content = "",
      reasoning_content = "",
      tool_calls = [],
    } = readResponse(spec, prompt, reply, PARAMETER_TYPES);
    read = {
      content,
      reasoning: reasoning_content,
      calls: (tool_calls as { function: object }[]).map((one) => one.function),
    };
  } catch {
    // transformers raises an error where this does.
  }
  if (!isDeepStrictEqual(read, message)) inexpressible(`transformers would misread ${what}, ${JSON.stringify(reply)}`);
}

/** Throws, with the reason, if transformers would misread a reply that the template prints. */
export function deriveResponseTemplate(template: Template): ResponseTemplate {
  const samples = samplesOf(template);
  if (!samples.length) inexpressible("it prints no reply of the assistant's");
  const format = formatOf(template);
  if (format.endings.all.filter((chunk) => /^\w+$/.test(chunk)).length > MOST_ENDING_WORDS)
    inexpressible("it prints instructions after a reply");
  const spec: ResponseTemplate = {
    defaults: { role: "assistant" },
    start_anchor_pattern: anchorOf(
      samples.map(({ header }) => header),
      format,
    ),
    fields: fieldsOf(format),
  };
  for (const sample of samples) check(spec, sample);
  return spec;
}
