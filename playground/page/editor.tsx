import { defaultKeymap, history, historyKeymap, isolateHistory } from "@codemirror/commands";
import { json } from "@codemirror/lang-json";
import { syntaxHighlighting } from "@codemirror/language";
import { type Diagnostic, lintGutter, setDiagnostics } from "@codemirror/lint";
import { search, searchKeymap } from "@codemirror/search";
import { StateEffect, StateField } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView, keymap, lineNumbers } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";
import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { jinja } from "./jinja-mode.ts";

export interface Remark {
  line?: number;
  column?: number;
  severity: "error" | "warning" | "note";
  message: string;
}

interface Props {
  label: string;
  language: "jinja" | "json";
  value: string;
  onChange(value: string): void;
  remarks?: Remark[];
  /** The line to point out. */
  line?: number;
}

const pointAt = StateEffect.define<DecorationSet>();
const pointed = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update: (now, { effects, changes }) => effects.find((effect) => effect.is(pointAt))?.value ?? now.map(changes),
  provide: (field) => EditorView.decorations.from(field),
});

function diagnosticOf({ state: { doc } }: EditorView, { line = 1, column = 1, severity, message }: Remark): Diagnostic {
  const { from: start, text } = doc.line(Math.min(line, doc.lines));
  const before = [...text].slice(0, column - 1).join("").length;
  const length = /^(?:\w+|.?)/.exec(text.slice(before))?.[0].length ?? 0;
  return {
    from: start + before,
    to: start + before + length,
    severity: severity === "note" ? "info" : severity,
    message,
  };
}

/** Tab moves on to the next control, so the keyboard is never trapped. */
export function Editor({ label, language, value, onChange, remarks, line }: Props): JSX.Element {
  const [parent, view, listener] = [useRef<HTMLDivElement>(null), useRef<EditorView>(undefined), useRef(onChange)];
  const shown = useRef(value);
  listener.current = onChange;

  useLayoutEffect(() => {
    const onUpdate = EditorView.updateListener.of(({ docChanged, state, transactions }) => {
      if (!docChanged || transactions.some((one) => one.isUserEvent("load"))) return;
      shown.current = state.doc.toString();
      listener.current(shown.current);
    });
    view.current = new EditorView({
      parent: parent.current as HTMLElement,
      doc: value,
      extensions: [
        [lineNumbers(), lintGutter(), history(), search({ top: true }), pointed, onUpdate],
        keymap.of([...defaultKeymap, ...historyKeymap, ...searchKeymap]),
        [language === "json" ? json() : jinja, syntaxHighlighting(classHighlighter), EditorView.lineWrapping],
        EditorView.contentAttributes.of({ "aria-label": label }),
      ],
    });
    return () => view.current?.destroy();
  }, []);

  useLayoutEffect(() => {
    if (value === shown.current) return;
    shown.current = value;
    const editor = view.current as EditorView;
    editor.dispatch({
      changes: { from: 0, to: editor.state.doc.length, insert: value },
      userEvent: "load",
      annotations: isolateHistory.of("full"),
    });
  });

  useEffect(() => {
    const editor = view.current as EditorView;
    editor.dispatch(setDiagnostics(editor.state, remarks?.map((remark) => diagnosticOf(editor, remark)) ?? []));
  }, [JSON.stringify(remarks)]);

  useEffect(() => {
    const editor = view.current as EditorView;
    const { doc } = editor.state;
    const from = line && line <= doc.lines ? doc.line(line).from : undefined;
    editor.dispatch({
      effects: pointAt.of(Decoration.set(from === undefined ? [] : Decoration.line({ class: "pointed" }).range(from))),
    });
    // Only the editor scrolls. On a phone, scrolling the page would take the prompt from under the finger.
    if (from !== undefined)
      editor.scrollDOM.scrollTop = editor.lineBlockAt(from).top - editor.scrollDOM.clientHeight / 2;
  }, [line]);

  return <div class="editor" ref={parent} />;
}
