/** The bytes of a GGUF file with this metadata and no tensors. */
export function ggufWith(metadata: Record<string, string | number | string[]>): Buffer {
  const u32 = (value: number) => Buffer.from(Uint32Array.of(value).buffer);
  const u64 = (value: number) => Buffer.concat([u32(value), u32(0)]);
  const text = (value: string) => Buffer.concat([u64(Buffer.byteLength(value)), Buffer.from(value)]);
  const entries = Object.entries(metadata).map(([key, value]) => {
    if (typeof value === "number") return [text(key), u32(4), u32(value)];
    if (typeof value === "string") return [text(key), u32(8), text(value)];
    return [text(key), u32(9), u32(8), u64(value.length), ...value.map(text)];
  });
  return Buffer.concat([Buffer.from("GGUF"), u32(3), u64(0), u64(entries.length), ...entries.flat()]);
}
