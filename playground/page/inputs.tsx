// The template with its findings, and the request.
import type { JSX } from "preact";
import type { Analysis } from "../worker/analysis.ts";
import { Editor, type Remark } from "./editor.tsx";
import { layOutRequest, SAMPLES } from "./samples.ts";
import { SpecialTokens } from "./special-tokens.tsx";
import type { Store } from "./store.ts";

interface Props {
  store: Store;
  analysis: Analysis | undefined;
  /** Whether `check` has been through the template as it stands. */
  checked: "done" | "running" | "failed";
  line: number | undefined;
  onPoint(line: number): void;
  onFormat(): void;
}

const SEVERITIES = ["error", "warning", "note"];
const NO_FINDINGS = {
  done: "check finds no mistake.",
  running: "Checking…",
  failed: "check didn't finish, so the template may have mistakes.",
};

/** It shows the name of the choice that `value` still is. */
function Choice({
  label,
  choices,
  value,
  onChoose,
}: {
  label: string;
  choices: Record<string, string>;
  value: string;
  onChoose(value: string): void;
}): JSX.Element {
  const chosen = Object.keys(choices).find((name) => choices[name] === value) ?? "";
  return (
    <select aria-label={label} value={chosen} onChange={({ currentTarget }) => onChoose(choices[currentTarget.value])}>
      <option value="" disabled>
        {label}…
      </option>
      {Object.keys(choices).map((name) => (
        <option key={name}>{name}</option>
      ))}
    </select>
  );
}

export function Inputs({ store, analysis, checked, line, onPoint, onFormat }: Props): JSX.Element {
  const { state, update } = store;
  const { fault, variables = [] } = analysis ?? {};
  const findings = (analysis?.findings ?? []).toSorted(
    (a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity) || a.line - b.line,
  );
  const show = (request: string): void =>
    store.replace("Show me", { request: layOutRequest(JSON.parse(request)), adapts: false, tab: "Prompt" });
  const faultIn = (file: string): Remark[] => (fault?.file === file ? [{ ...fault, severity: "error" }] : []);
  const isListed = findings.some(
    (one) => one.severity === "error" && one.line === fault?.line && one.column === fault.column,
  );
  return (
    <div class="inputs">
      <section class="template">
        <div class="row">
          <h2>Template</h2>
          {Object.keys(state.named).length > 0 && (
            <Choice
              label="Named templates"
              choices={state.named}
              value={state.template}
              onChoose={(template) => store.replace("choosing a template", { template })}
            />
          )}
          <button type="button" onClick={onFormat}>
            Format
          </button>
        </div>
        <Editor
          label="Template"
          language="jinja"
          value={state.template}
          onChange={(template) => update({ template })}
          remarks={[...findings, ...(isListed ? [] : faultIn("template"))]}
          line={line}
        />
        <ul class="findings" aria-label="Findings">
          {!findings.length && <li class={checked === "failed" ? "warning" : "hint"}>{NO_FINDINGS[checked]}</li>}
          {findings.map(({ line: at, severity, message, rule, request }, index) => (
            <li key={index}>
              <button type="button" class={`link ${severity}`} onClick={() => onPoint(at)}>
                {severity}, line {at}
              </button>{" "}
              {message} <span class="hint">{rule}</span>{" "}
              {request && (
                <button type="button" class="link" onClick={() => show(request)}>
                  Show me
                </button>
              )}
            </li>
          ))}
        </ul>
      </section>
      <SpecialTokens field="specialTokens" tokens={state.specialTokens} {...{ store, variables }} />
      <section class="request">
        <div class="row">
          <h2>Request</h2>
          <label title="Put an OpenAI-shaped request into the shape that this template needs">
            <input
              type="checkbox"
              checked={state.adapts}
              onChange={({ currentTarget }) => update({ adapts: currentTarget.checked })}
            />{" "}
            adapt
          </label>
          <Choice
            label="Samples"
            choices={SAMPLES}
            value={state.request}
            onChoose={(request) => store.replace("choosing a sample", { request })}
          />
        </div>
        <Editor
          label="Request"
          language="json"
          value={state.request}
          onChange={(request) => update({ request })}
          remarks={faultIn("request")}
        />
      </section>
    </div>
  );
}
