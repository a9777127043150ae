// Each tensor is a file of its own, in memory, since no one buffer may be as large as a model.
import type * as OnDisk from "./data-file.ts";
import type { Extent } from "./graph.ts";

export const DATA_FILE = "";
export const INDEX_FILE = "";

export const converted = new Map<string, Uint8Array>();
const extentOf = (location: string): Extent => ({ location, offset: 0, length: converted.get(location)?.length ?? 0 });

export const writeDataFile: typeof OnDisk.writeDataFile = (_, fill, onWritten) => {
  const total = fill({ place: extentOf }).externalBytes;
  let written = 0;
  fill({
    place(name, pieces) {
      const parts = Array.from(
        pieces,
        ({ buffer, byteOffset, byteLength }) => new Uint8Array(buffer, byteOffset, byteLength),
      );
      const bytes = new Uint8Array(parts.reduce((length, part) => length + part.length, 0));
      let filled = 0;
      for (const part of parts) {
        bytes.set(part, filled);
        filled += part.length;
      }
      converted.set(name, bytes);
      written += filled;
      if (written < total) onWritten?.(written, total);
      return extentOf(name);
    },
  });
  onWritten?.(total, total);
};

export const openDataFile: typeof OnDisk.openDataFile = () => ({ place: extentOf, has: (name) => converted.has(name) });

export const zerosIn: typeof OnDisk.zerosIn = (_, length) => {
  const location = `zeros-${length}`;
  if (!converted.has(location)) converted.set(location, new Uint8Array(length));
  return extentOf(location);
};
