// A table's text as records. Each character is one byte, so that a worker can name the row that isn't UTF-8.
import Papa from "papaparse";
import { checkRowLength } from "./batches.ts";

export interface CsvRecord {
  cells: string[];
  line: number;
}

/** Excel's way to name the delimiter. */
const DELIMITER_LINE = /^"?sep=(.)"?(?:\r\n?|\n)/i;
const FIRST_LINE = /^[\r\n ]*((?:"[^"]*"|[^\r\n])*)(\r\n?|\n)?/;

/** The header decides, since the rows are prose and hold every kind of punctuation. */
function delimiterIn(header: string): string {
  const names = header.replace(/"[^"]*"/g, '""');
  if (names.includes("\t")) return "\t";
  const countOf = (text: string): number => names.split(text).length;
  return [",", ";", "|"].reduce((best, other) => (countOf(other) > countOf(best) ? other : best));
}

function countIn(cells: string[], newline: string): number {
  let count = 0;
  for (const cell of cells) for (let at = cell.indexOf(newline); at >= 0; at = cell.indexOf(newline, at + 1)) count++;
  return count;
}

/** The records that end in each chunk. `head` holds the whole header. */
export async function* csvRecords(
  head: Buffer,
  rest: AsyncIterator<Buffer>,
  label: string,
): AsyncGenerator<CsvRecord[]> {
  let text = head.toString("latin1");
  const declared = DELIMITER_LINE.exec(text);
  text = text.slice(declared?.[0].length);
  let line = declared ? 2 : 1;
  const [, header, ending] = FIRST_LINE.exec(text) as RegExpExecArray;
  // Splitting at LF also serves a file that mixes it with CRLF.
  const newline = ending === "\r" ? "\r" : "\n";
  const parser = new Papa.Parser({ delimiter: declared?.[1] ?? delimiterIn(header), newline });

  function recordsIn(isLast: boolean): CsvRecord[] {
    const { data, errors, meta }: Papa.ParseResult<string[]> = parser.parse(text, 0, !isLast);
    text = text.slice(meta.cursor);
    return data.map((cells, index) => {
      // After a fault in the quotes, nobody can tell where the next row starts.
      if (errors[0]?.row === index) throw new Error(`${label}, line ${line}: Invalid CSV: ${explain(errors[0])}`);
      const record = { cells, line };
      line += 1 + countIn(cells, newline);
      if (cells[cells.length - 1].endsWith("\r")) cells.push((cells.pop() as string).slice(0, -1));
      return record;
    });
  }

  for (let unfinished = 0; ; ) {
    // An unfinished row is parsed again from its start, so a long one waits until it has doubled.
    if (text.length > 2 * unfinished || unfinished < 1 << 16) {
      yield recordsIn(false);
      unfinished = text.length;
      checkRowLength(unfinished, label, line);
    }
    const { done, value } = await rest.next();
    if (done) break;
    text += value.toString("latin1");
  }
  yield recordsIn(true);
}

function explain({ code }: Papa.ParseError): string {
  return code === "MissingQuotes"
    ? "a cell's quote is never closed. Is the file cut short?"
    : 'text follows a cell\'s closing quote. Inside quotes, write a quote as "", not as " or \\".';
}
