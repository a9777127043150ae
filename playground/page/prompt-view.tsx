import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Analysis } from "../worker/analysis.ts";
import type { Segment } from "../worker/segments.ts";
import { FaultNote, Hint, Visible } from "./parts.tsx";
import type { ViewProps } from "./view-props.ts";

const STEPS: Record<string, number> = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };

/** A token that the template builds around a role is the template's. */
const isTyped = ({ field, isControl }: Segment): boolean =>
  isControl && field !== undefined && !/\.(?:role|type)$|_token$/.test(field);
const classOf = (segment: Segment): string =>
  isTyped(segment) ? "typed" : segment.field ? "data" : segment.isControl ? "control" : "own";

function originOf(segment: Segment | undefined): string {
  if (!segment) return "Point at a character, or use the arrow keys, to see what made it.";
  const { field, line } = segment;
  if (isTyped(segment))
    return `A control token in ${field}. Tokenize with controlTokens: "escape" to keep it plain text.`;
  return field ? `From the request: ${field}` : `From the template${line ? `, line ${line}` : ""}`;
}

interface Props {
  prompt: NonNullable<Analysis["prompt"]>;
  onPoint(line: number | undefined): void;
}

function Prompt({ prompt: { text, segments, isCut }, onPoint }: Props): JSX.Element {
  const [pointed, setPointed] = useState(-1);
  const texts = useMemo(
    () => segments.map((segment, index) => <Visible key={index} text={segment.text} />),
    [segments],
  );
  function point(index: number): void {
    setPointed(index);
    onPoint(segments[index]?.line);
  }
  function onPointer({ target }: PointerEvent): void {
    const index = (target as HTMLElement).closest<HTMLElement>("[data-index]")?.dataset.index;
    if (index) point(Number(index));
  }
  function onKeyDown(event: KeyboardEvent): void {
    if (!STEPS[event.key]) return;
    event.preventDefault();
    const index = Math.min(Math.max(pointed + STEPS[event.key], 0), segments.length - 1);
    point(index);
    (event.currentTarget as HTMLElement).children[index]?.scrollIntoView({ block: "nearest" });
  }
  if (!text) return <Hint>The prompt is empty. Give the template something to print, or choose a sample request.</Hint>;
  return (
    <>
      <p class="legend">
        <span class="own">template</span> <span class="control">control token</span> <span class="data">request</span>{" "}
        <span class="typed">control token in data</span>
      </p>
      {/* biome-ignore lint/a11y/useSemanticElements: a textarea can't colour its text. */}
      <div
        class="text prompt"
        role="textbox"
        aria-readonly
        aria-multiline
        aria-label="Prompt"
        tabIndex={0}
        onPointerOver={onPointer}
        onKeyDown={onKeyDown}
      >
        {segments.map((segment, index) => (
          <span key={index} data-index={index} class={`${classOf(segment)}${index === pointed ? " chosen" : ""}`}>
            {texts[index]}
          </span>
        ))}
      </div>
      <p class="origin" aria-live="polite">
        {originOf(segments[pointed])}
      </p>
      {isCut && <Hint>Only the start of these {text.length} characters is shown. For all, run chatc render.</Hint>}
    </>
  );
}

export function PromptView({ analysis: { prompt, fault }, onPoint }: ViewProps): JSX.Element {
  return prompt ? <Prompt {...{ prompt, onPoint }} /> : <FaultNote message="" {...fault} />;
}
