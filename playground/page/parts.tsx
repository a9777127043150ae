// Small pieces that several views share.
import type { ComponentChildren, JSX } from "preact";
import type { Change } from "../../authoring/diff/changes.ts";
import type { Fault } from "../worker/analysis.ts";

const MARKS: Record<string, string> = { " ": "·", "\n": "↵", "\t": "→", "\r": "␍" };

/** Text with a mark over each blank or unseen character. The marks are drawn by the style sheet, so a copy lacks them. */
export function Visible({ text }: { text: string }): JSX.Element {
  const parts = text.split(/( +|[\s\p{Cc}\p{Cf}])/u).map((part, index) => {
    if (index % 2 === 0) return part;
    const mark =
      MARKS[part[0]]?.repeat(part.length) ?? `U+${part.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;
    return (
      <span key={index} class={part[0] === " " ? "blank over" : "blank"} data-mark={mark}>
        {part}
      </span>
    );
  });
  return <>{parts}</>;
}

export const Hint = ({ children }: { children: ComponentChildren }): JSX.Element => <p class="hint">{children}</p>;

export interface Status {
  text: string;
  isError?: boolean;
  action?: { label: string; run(): void };
  /** The template that it is about. It is shown only until that changes. */
  template?: string;
}

export const StatusLine = ({ text, isError, action }: Status): JSX.Element => (
  <p class={isError ? "status error" : "status"} role="status">
    {text}
    {action && (
      <button type="button" class="link" onClick={action.run}>
        {action.label}
      </button>
    )}
  </p>
);

export function FaultNote({ file, line, message }: Fault): JSX.Element {
  return (
    <p class="fault" role="alert">
      {message}
      <br />
      {line ? `Mend line ${line} of the ${file}, or change the request.` : "Change the request, or choose a sample."}
    </p>
  );
}

export function Changes({ changes }: { changes: Change[] }): JSX.Element {
  const tags = { both: "span", a: "del", b: "ins" } as const;
  return (
    <pre class="text">
      {changes.map(({ in: side, text }, index) => {
        const Tag = tags[side];
        return (
          <Tag key={index}>
            <Visible text={text} />
          </Tag>
        );
      })}
    </pre>
  );
}

interface PickerProps {
  label: string;
  isFolder?: boolean;
  onPick(files: File[]): void;
}

export function FilePicker({ label, isFolder, onPick }: PickerProps): JSX.Element {
  function pick({ currentTarget: input }: { currentTarget: HTMLInputElement }): void {
    if (input.files?.length) onPick(Array.from(input.files));
    input.value = "";
  }
  return (
    <label class="button">
      {label}
      <input class="unseen" type="file" multiple {...(isFolder && { webkitdirectory: true })} onChange={pick} />
    </label>
  );
}
