// hyparquet's public readers (parquetRead, parquetScan) need an offset index to read part of a column, and pyarrow writes
// none unless asked. Without one, each call fetches the row group's whole column and decodes it from its start, in one
// synchronous pass that `onPage` can't pause. pandas puts a million rows in a group, so memory would grow with the file.
// This feeds hyparquet's own decoders a page at a time, which is why package.json holds it to one minor version.
import type { AsyncBuffer, ColumnMetaData, DecodedArray, FileMetaData, PageHeader, RowGroup } from "hyparquet";
import { parquetSchema } from "hyparquet";
import { assembleColumn } from "hyparquet/src/assemble.js";
import { parquetHeader, readPage } from "hyparquet/src/column.js";
import { convert } from "hyparquet/src/convert.js";
import { getMaxDefinitionLevel, getSchemaPath } from "hyparquet/src/schema.js";
import { compressors } from "hyparquet-compressors";
import { EXACT_READING } from "./parquet-json.ts";

type Decoder = Parameters<typeof readPage>[2];
type Page = ReturnType<typeof readPage>;
type LeafValues = Parameters<typeof assembleColumn>[1] extends Map<string, infer Values> ? Values : never;

const ROWS_AT_ONCE = 128;
const USUAL_HEADER_BYTES = 1024;

async function readerOf(file: AsyncBuffer, start: number, end: number): Promise<{ view: DataView; offset: number }> {
  return { view: new DataView(await file.slice(start, end)), offset: 0 };
}

/** Only parsing a header tells its length, and its statistics may hold whole values. */
async function readHeader(file: AsyncBuffer, start: number, end: number): Promise<[PageHeader, number]> {
  for (let length = USUAL_HEADER_BYTES; ; length *= 16) {
    const reader = await readerOf(file, start, Math.min(start + length, end));
    const isAll = start + length >= end;
    try {
      const header = parquetHeader(reader);
      if (reader.offset < length || isAll) return [header, start + reader.offset];
    } catch (error) {
      if (isAll) throw error;
    }
  }
}

async function* pagesOf(file: AsyncBuffer, column: ColumnMetaData, decoder: Decoder): AsyncGenerator<Page, void> {
  let offset = Number(column.dictionary_page_offset || column.data_page_offset);
  const end = offset + Number(column.total_compressed_size);
  let dictionary: DecodedArray | undefined;
  while (offset < end - 1) {
    const [header, start] = await readHeader(file, offset, end);
    offset = start + header.compressed_page_size;
    if (!(offset >= start && offset <= end)) throw new Error("a page runs past its column");
    const page = readPage(await readerOf(file, start, offset), header, decoder, dictionary, 0);
    if (header.type === "DICTIONARY_PAGE") dictionary = convert(page.data ?? [], decoder);
    else if (entriesIn(page)) yield page;
  }
}

const entriesIn = ({ definitionLevels, data }: Page): number => definitionLevels?.length || (data?.length ?? 0);

/** One physical column of a row group. */
class LeafColumn {
  readonly name: string;
  private readonly pages: AsyncGenerator<Page, void>;
  private readonly definedLevel: number;
  private page: Page = { skipped: 0 };
  private entry = 0;
  private value = 0;

  constructor(file: AsyncBuffer, metadata: FileMetaData, column: ColumnMetaData) {
    const { path_in_schema: pathInSchema, type, codec } = column;
    const schemaPath = getSchemaPath(metadata.schema, pathInSchema);
    const { element } = schemaPath[schemaPath.length - 1];
    this.name = pathInSchema.join(".");
    this.definedLevel = getMaxDefinitionLevel(schemaPath);
    this.pages = pagesOf(file, column, {
      pathInSchema,
      type,
      codec,
      schemaPath,
      element,
      compressors,
      ...EXACT_READING,
    });
  }

  private async turnPage(): Promise<boolean> {
    const { done, value } = await this.pages.next();
    if (done) return false;
    this.page = value;
    this.entry = this.value = 0;
    return true;
  }

  /** The values and levels of the next rows. A row starts at repetition level 0, and may go on in the next page. */
  async take(rowCount: number): Promise<LeafValues> {
    const values: unknown[] = [];
    const definitions: number[] = [];
    const repetitions: number[] = [];
    let started = 0;
    while (this.entry < entriesIn(this.page) || (await this.turnPage())) {
      const repetition = this.page.repetitionLevels?.[this.entry] ?? 0;
      if (!repetition && started++ === rowCount) break;
      const definition = this.page.definitionLevels?.[this.entry] ?? this.definedLevel;
      if (definition === this.definedLevel) values.push(this.page.data?.[this.value++]);
      definitions.push(definition);
      repetitions.push(repetition);
      this.entry++;
    }
    if (started < rowCount) throw new Error(`the column ${this.name} has too few rows`);
    const levels = { definitionLevels: Uint8Array.from(definitions), repetitionLevels: Uint8Array.from(repetitions) };
    return { skipped: 0, data: [values], ...levels };
  }
}

/** A group's rows, a few at a time. */
export async function* rowsOf(file: AsyncBuffer, metadata: FileMetaData, group: RowGroup): AsyncGenerator<object[]> {
  const leaves = group.columns.map(({ meta_data }) => new LeafColumn(file, metadata, meta_data as ColumnMetaData));
  const { children } = parquetSchema(metadata);
  for (let left = Number(group.num_rows); left > 0; left -= ROWS_AT_ONCE) {
    const count = Math.min(left, ROWS_AT_ONCE);
    const taken = new Map<string, LeafValues>();
    for (const leaf of leaves) taken.set(leaf.name, await leaf.take(count));
    const columns = children.map((child) => assembleColumn(child, taken, EXACT_READING.parsers, 0, count));
    yield Array.from({ length: count }, (_, row) =>
      Object.fromEntries(children.map(({ element }, column) => [element.name, columns[column][row]])),
    );
  }
}
