/** JSON with Python's spaces after commas and colons, which JSON.stringify can't write. */
export function pythonJson(value: unknown): string {
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  let text = "";
  if (Array.isArray(value)) {
    for (const item of value) text += (text ? ", " : "") + pythonJson(item);
    return "[" + text + "]";
  }
  for (const key of Object.keys(value)) {
    text += (text ? ", " : "") + JSON.stringify(key) + ": " + pythonJson((value as Record<string, unknown>)[key]);
  }
  return "{" + text + "}";
}
