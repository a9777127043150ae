// Arrow, which `datasets.save_to_disk` writes, as JSON rows. It gives what the same table gives as Parquet.
import { type Data, DataType, type Field, makeVector, RecordBatchReader } from "apache-arrow";
import { stringifyJson } from "../../runtime/json/dump.ts";
import { float } from "../../runtime/values/numbers.ts";
import { reasonOf } from "../../sources/disk.ts";
import type { Batch } from "../protocol.ts";
import { BatchBuilder } from "./batches.ts";
import { dateOf, holdsArguments, timestampOf, writeAny } from "./column-values.ts";

type JsonAt = (index: number) => string;

const DAY_MS = 86_400_000;

function leafWriter(data: Data, field: Field): JsonAt {
  const { type, values, stride } = data;
  const vector = makeVector(data);
  if (field.metadata.get("ARROW:extension:name") === "arrow.json") return (index) => vector.get(index);
  if (DataType.isFloat(type)) return (index) => stringifyJson(float(vector.get(index)));
  if (DataType.isDate(type)) return (index) => writeAny(dateOf(vector.get(index) / DAY_MS));
  if (DataType.isTimestamp(type)) return (index) => writeAny(timestampOf(type.unit * 3)(values[index]));
  if (!DataType.isDecimal(type)) return (index) => writeAny(vector.get(index));
  return (index) => {
    const words: Uint32Array = values.subarray(index * stride, (index + 1) * stride);
    const unsigned = words.reduceRight((sum, word) => (sum << 32n) | BigInt(word), 0n);
    return `${BigInt.asIntN(stride * 32, unsigned)}${type.scale ? `e${-type.scale}` : ""}`;
  };
}

/** Leaves out the nulls that fill a struct, except among a call's arguments. */
function structWriter({ type, children }: Data, keepsNull: boolean): JsonAt {
  const fields: Field[] = type.children;
  const names = fields.map(({ name }) => name);
  const members = fields.map((field, at) => ({
    key: `${JSON.stringify(field.name)}:`,
    write: fieldWriter(children[at], field, keepsNull || holdsArguments(field.name, names)),
  }));
  return (index) => {
    let json = "";
    for (const { key, write } of members) {
      const value = write(index);
      if (value !== "null" || keepsNull) json += (json && ",") + key + value;
    }
    return `{${json}}`;
  };
}

function itemsWriter({ type, valueOffsets, stride }: Data, write: JsonAt): JsonAt {
  const startOf = (index: number): number =>
    DataType.isFixedSizeList(type) ? index * stride : Number(valueOffsets[index]);
  return (index) => {
    const start = startOf(index);
    return Array.from({ length: startOf(index + 1) - start }, (_, at) => write(start + at)).join();
  };
}

function valueWriter(data: Data, field: Field, keepsNull: boolean): JsonAt {
  const { type, children } = data;
  if (DataType.isStruct(type)) return structWriter(data, keepsNull);
  if (!children.length || DataType.isUnion(type)) return leafWriter(data, field);
  const [item]: Field[] = type.children;
  if (!DataType.isMap(type)) {
    const items = itemsWriter(data, fieldWriter(children[0], item, keepsNull));
    return (index) => `[${items(index)}]`;
  }
  const keys = makeVector(children[0].children[0]);
  const value = fieldWriter(children[0].children[1], item.type.children[1], keepsNull);
  const entries = itemsWriter(data, (index) => `${JSON.stringify(String(keys.get(index)))}:${value(index)}`);
  return (index) => `{${entries(index)}}`;
}

function fieldWriter(data: Data, field: Field, keepsNull: boolean): JsonAt {
  const write = valueWriter(data, field, keepsNull);
  return (index) => (data.getValid(index) ? write(index) : "null");
}

export async function* arrowBatches(chunks: AsyncIterable<Uint8Array>, label: string): AsyncGenerator<Batch> {
  const builder = new BatchBuilder("utf8");
  let rowCount = 0;
  try {
    for await (const { data, numRows } of await RecordBatchReader.from(chunks)) {
      const jsonAt = structWriter(data, false);
      for (let index = 0; index < numRows; index++) {
        builder.add(jsonAt(index), ++rowCount);
        if (builder.isFull || index === numRows - 1) yield { ...builder.take(), isColumnar: true };
      }
    }
  } catch (cause) {
    throw new Error(`Cannot read ${label}, which may be damaged, compressed or cut short: ${reasonOf(cause)}`, {
      cause,
    });
  }
}
