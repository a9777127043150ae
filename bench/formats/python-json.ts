// JSON with Python's spaces after commas and colons, which JSON.stringify can't write. Joining pieces is most of the
// cost, so all the punctuation between two values is one piece.

// What an item comes after.
const [NOTHING, OTHER, TEXT] = [0, 2, 4];
const STARTS = ["{", "{", ", ", ", ", '", ', '", '];
const PLAIN = '[^"\\\\\\0-\\x1f]';
const NEEDS_NO_ESCAPE = new RegExp(`^(?:${PLAIN.repeat(8)})*${PLAIN}{0,7}$`);

/** A key with its punctuation, by what it comes after, plus 1 before a string. */
const labels = new Map<string, string[]>();

export function escaped(text: string): string {
  return NEEDS_NO_ESCAPE.test(text) ? text : JSON.stringify(text).slice(1, -1);
}

function newLabels(key: string): string[] {
  const made = STARTS.map((start, form) => [start, JSON.stringify(key), form % 2 ? ': "' : ": "].join(""));
  labels.set(key, made);
  return made;
}

function appendList(text: string, list: unknown[]): string {
  let after = NOTHING;
  for (const item of list) {
    if (typeof item === "string") {
      text = text + (after === TEXT ? '", "' : after ? ', "' : '["') + escaped(item);
      after = TEXT;
    } else {
      text = appendJson(text + (after === TEXT ? '", ' : after ? ", " : "["), item);
      after = OTHER;
    }
  }
  return text + (after === TEXT ? '"]' : after ? "]" : "[]");
}

/** Extends `text` by any value but a string. */
export function appendJson(text: string, value: unknown): string {
  if (typeof value !== "object" || value === null) return text + value;
  if (Array.isArray(value)) return appendList(text, value);
  let after = NOTHING;
  for (const key in value) {
    const item = (value as Record<string, unknown>)[key];
    const forms = labels.get(key) ?? newLabels(key);
    if (typeof item === "string") {
      text = text + forms[after + 1] + escaped(item);
      after = TEXT;
    } else {
      text = appendJson(text + forms[after], item);
      after = OTHER;
    }
  }
  return text + (after === TEXT ? '"}' : after ? "}" : "{}");
}

export function pythonJson(value: unknown): string {
  return typeof value === "string" ? JSON.stringify(value) : appendJson("", value);
}
