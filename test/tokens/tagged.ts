// A model in the manner of Qwen3: its turn markers are special tokens, and its tags are added tokens that are not.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { folderWith } from "../support/hub.ts";

export const TAGS = ["<think>", "</think>", "<tool_call>", "</tool_call>", "<tool_response>", "</tool_response>"];
export const TURN_MARKERS = [
  "<|im_start|>",
  "<|im_end|>",
  "<|end|>",
  "<|user|>",
  "</s>",
  "[INST]",
  "[/INST]",
  "[TOOL_CALLS]",
];

/** It teaches calls at the very end of its system turn, reads tags in messages, and obeys `/quiet`. */
export const TAGGED = String.raw`
{%- set state = namespace(question=0, quiet=false) %}
{%- for m in messages if true %}
  {%- if m.role == 'user' and not m.content.startswith('<tool_response>') %}{% set state.question = loop.index0 %}{% endif %}
  {%- if m.content and '/quiet' in m.content %}{% set state.quiet = true %}{% endif %}
{%- endfor %}
{%- if tools %}
  {{- '<|im_start|>system\n' ~ tools | tojson ~ '\nTo use one of these, write <tool_call>{"name": …, "arguments": …}</tool_call><|im_end|>\n' }}
{%- endif %}
{%- for document in documents or [] %}{{ '<|im_start|>document\n' ~ document.text ~ '<|im_end|>\n' }}{% endfor %}
{%- for m in messages %}
  {%- if m.role == 'tool' %}{{ '<|im_start|>user\n<tool_response>' ~ m.content ~ '</tool_response>' }}
  {%- else %}
    {{- '<|im_start|>' ~ m.role ~ '\n' }}
    {%- if m.reasoning_content and loop.index0 > state.question %}{{ '<think>' ~ m.reasoning_content ~ '</think>' }}{% endif %}
    {{- m.content or '' }}
    {%- for call in m.tool_calls or [] %}
      {{- '<tool_call>{"name": "' ~ call.function.name ~ '", "arguments": ' ~ call.function.arguments | tojson ~ '}</tool_call>' }}
    {%- endfor %}
  {%- endif %}
  {{- '<|im_end|>\n' }}
{%- endfor %}
{%- if add_generation_prompt %}{{ '<|im_start|>assistant\n' ~ ('<think></think>' if state.quiet else '') }}{% endif %}`;

/** It has no system role and no tools, so `adapt` joins and emulates all of that. */
export const PLAIN = String.raw`
{%- for m in messages %}
  {%- if m.role != ['user', 'assistant'][loop.index0 % 2] %}{{ raise_exception('Take turns') }}{% endif %}
  {{- '<|im_start|>' ~ m.role ~ '\n' ~ m.content | trim ~ '<|im_end|>\n' }}
{%- endfor %}
{{- '<|im_start|>assistant\n' if add_generation_prompt }}`;

/** A folder with the tokenizer that is in `base`, those of these tokens that it lacks, and this template. */
export function taggedModel(base, chat_template, config = {}) {
  const definition = JSON.parse(readFileSync(join(base, "tokenizer.json"), "utf8"));
  const { added_tokens: added, model } = definition;
  let id = Math.max(Object.keys(model.vocab).length - 1, ...added.map((token) => token.id));
  for (const content of ["<|im_start|>", "<|im_end|>", ...TAGS, "<unused>", "\n\n\n"]) {
    const flags = { single_word: false, lstrip: false, rstrip: false, normalized: false };
    if (!added.some((token) => token.content === content) && !(content in model.vocab))
      added.push({ id: ++id, content, special: content.startsWith("<|"), ...flags });
  }
  return folderWith({
    "tokenizer.json": JSON.stringify(definition),
    "tokenizer_config.json": JSON.stringify({ chat_template, eos_token: "<|im_end|>", ...config }),
  });
}

/** The guarded tokens among some ids, in order. An unknown character's token is not structure. */
export function guardedIn({ vocabulary }, ids) {
  const guarded = new Map(vocabulary.added.filter(({ control }) => control).map(({ id, content }) => [id, content]));
  guarded.delete(vocabulary.unknownId);
  return ids.flatMap((id) => guarded.get(id) ?? []).join("");
}
