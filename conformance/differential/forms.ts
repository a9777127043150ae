/**
 * Reads a table of forms, which are separated by line ends or " ¦ ". In a form, `$kind` is a hole for that kind,
 * `$kind!` is one that is never given a wrong kind, and `«a‖b»` is a choice between spellings.
 */
export function forms(table: TemplateStringsArray): string[] {
  return table.raw[0]
    .split(/\n| ¦ /)
    .map((form) => form.trim())
    .filter(Boolean);
}
