const u32 = (value) => Buffer.from(Uint32Array.of(value).buffer);
const u64 = (value) => Buffer.concat([u32(value), u32(0)]);
const text = (value) => Buffer.concat([u64(Buffer.byteLength(value)), Buffer.from(value)]);

/** GGUF's number for the one type that holds all the values, and their bytes. */
function typed(values) {
  const [first = ""] = values;
  if (typeof first === "string") return [8, values.map(text)];
  if (typeof first === "boolean") return [7, [Buffer.from(values.map(Number))]];
  const isWhole = values.every((value) => value === value >>> 0);
  return isWhole ? [4, values.map(u32)] : [6, [Buffer.from(Float32Array.from(values).buffer)]];
}

/** The bytes of a GGUF file with this metadata. The tensors' offsets are into `data`. */
export function ggufWith(metadata, tensors = [], data = Buffer.alloc(0)): Buffer {
  const entries = Object.entries(metadata).flatMap(([key, value]) => {
    const [type, bytes] = typed([value].flat());
    return [text(key), ...(Array.isArray(value) ? [u32(9), u32(type), u64(value.length)] : [u32(type)]), ...bytes];
  });
  const table = tensors.flatMap(({ name, shape, type, offset }) => [
    text(name),
    u32(shape.length),
    ...shape.toReversed().map(u64),
    u32(type),
    u64(offset),
  ]);
  const counts = [u64(tensors.length), u64(Object.keys(metadata).length)];
  const header = Buffer.concat([Buffer.from("GGUF"), u32(3), ...counts, ...entries, ...table]);
  return Buffer.concat([header, Buffer.alloc(data.length && -header.length & 31), data]);
}
