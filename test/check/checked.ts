import { check } from "../../authoring/check/check.ts";
import { fix } from "../../authoring/check/fix.ts";
import { definitionOf } from "../../conformance/corpus.ts";

export const CHATML =
  "{% for m in messages %}{{ '<|im_start|>' + m.role + '\\n' + m.content + '<|im_end|>\\n' }}{% endfor %}" +
  "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}";

export const reportOn = (source, more = {}) => check({ ...definitionOf("t.jinja", source), ...more })[0];
export const fixed = (source, more = {}) => fix({ ...definitionOf("t.jinja", source), ...more }, 0);

/** The findings of one rule, or all, as "line:column severity rule". */
export const places = (source, rule = "", more = {}) =>
  reportOn(source, more)
    .findings.filter((finding) => finding.rule.startsWith(rule))
    .map(({ line, column, severity, rule }) => `${line}:${column} ${severity} ${rule}`);
