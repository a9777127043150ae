// Telling a file's format from its first bytes, since a pipe has no name and a shard may have any.

export type Format = "gzip" | "parquet" | "arrow" | "csv" | "json-values" | "json-lines" | "binary";

/** Each character of a head is one byte. */
const BYTE_ORDER_MARK = "\xef\xbb\xbf";
export const ARROW_FILE_MARK = "ARROW1\0\0";
const MARKS: [mark: string, format: Format][] = [
  ["\x1f\x8b", "gzip"],
  ["PAR1", "parquet"],
  [ARROW_FILE_MARK, "arrow"],
  ["\xff\xff\xff\xff", "arrow"],
  // Zstandard, bzip2 and UTF-16, which need not have a zero byte at once.
  ["\x28\xb5\x2f\xfd", "binary"],
  ["BZh9", "binary"],
  ["\xff\xfe", "binary"],
  ["\xfe\xff", "binary"],
];
const JSON_START = /^\s*(\{|\[\s*[[{\]])/;
/** A list, or an object that is spread over lines. */
const SPREAD_OVER_LINES = /^\s*(\[|\{[ \t\r]*\n)/;
/** Several names, or one above a cell of JSON; and the next line is no JSON object, as it is after a stray line. */
const TABLE_START = /^(?:[^{[\r\n,;\t]*[,;\t][^{[\r\n]*[\r\n]\s*[^\s{]|[^{[\r\n]+[\r\n]\s*"\[)/;

export const withoutMark = (head: string): string => (head.startsWith(BYTE_ORDER_MARK) ? head.slice(3) : head);

/** JSON is known at once, so a slow pipe gets its first answer. A table needs its header and the start of a row. */
export function isEnoughToTell(head: string): boolean {
  const text = withoutMark(head).trimStart();
  if (text.startsWith("\x1f\x8b")) return true;
  return text.length >= 8 && (/^[[{]/.test(text) || /[\r\n]\s*\S./s.test(text.replace(/^sep=.\s*/i, "")));
}

export function formatOf(head: string, name: string): Format {
  const marked = MARKS.find(([mark]) => head.startsWith(mark));
  if (marked) return marked[1];
  // Text has no zero byte, while UTF-16 and compressed files soon have one.
  if (head.slice(0, 16).includes("\0")) return "binary";
  const text = withoutMark(head).trimStart();
  const isNamedJson = /\.(jsonl?|ndjson)(\.gz)?$/i.test(name);
  const isNamedTable = /\.[ct]sv(\.gz)?$/i.test(name);
  if (isNamedTable ? !JSON_START.test(text) : !isNamedJson && TABLE_START.test(text)) return "csv";
  return SPREAD_OVER_LINES.test(text) ? "json-values" : "json-lines";
}
