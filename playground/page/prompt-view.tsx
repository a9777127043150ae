import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { Analysis } from "../worker/analysis.ts";
import type { Segment } from "../worker/segments.ts";
import { AdaptNote } from "./adapt-note.tsx";
import { FaultNote, Hint, Visible } from "./parts.tsx";
import type { ViewProps } from "./view-props.ts";

const STEPS: Record<string, number> = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };

const classOf = ({ field, token }: Segment): string =>
  token === "typed" ? token : [field ? "data" : "own", token].filter(Boolean).join(" ");

function originOf(segment: Segment | undefined, isAdapted: boolean): string {
  if (!segment) return "Point at a character, or use the arrow keys, to see what made it.";
  const { field, line, token } = segment;
  const origin = field
    ? `From the ${isAdapted ? "adapted " : ""}request: ${field}`
    : `From the template${line ? `, line ${line}` : ""}`;
  return token === "typed"
    ? `${origin}. chatc's encode keeps this typed token as text; tokenizing the bare prompt would not.`
    : origin;
}

interface Props {
  prompt: NonNullable<Analysis["prompt"]>;
  isAdapted: boolean;
  /** Whether a tokenizer has said which markers are control tokens. */
  isSure: boolean;
  onPoint(line: number | undefined): void;
}

function Prompt({ prompt: { text, segments, isCut }, isAdapted, isSure, onPoint }: Props): JSX.Element {
  const [pointed, setPointed] = useState(-1);
  // Another prompt has something else at that place.
  useLayoutEffect(() => setPointed(-1), [text]);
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
        <span class="own">template</span> <span class="data">request</span>{" "}
        <span class="control">{isSure ? "control token" : "likely control token"}</span>{" "}
        <span class="typed">typed control token</span>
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
        {originOf(segments[pointed], isAdapted)}
      </p>
      {isCut && <Hint>Only the start of these {text.length} characters is shown. For all, run chatc render.</Hint>}
    </>
  );
}

export function PromptView({ analysis: { prompt, fault, adapted, tokens }, onPoint }: ViewProps): JSX.Element {
  return (
    <>
      {adapted && <AdaptNote {...adapted} />}
      {prompt ? (
        <Prompt {...{ prompt, onPoint }} isAdapted={Boolean(adapted)} isSure={Boolean(tokens)} />
      ) : (
        <FaultNote message="" {...fault} />
      )}
    </>
  );
}
