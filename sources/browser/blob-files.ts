import { ModelError } from "../../workers/model-error.ts";
import type { ModelFiles } from "../files.ts";

/** A graph's path carries those of its external data, by name, in its fragment. */
export function partGraphPath(path: string): [graph: string, data: Record<string, string>] {
  const [graph, fragment = "{}"] = path.split("#");
  return [graph, JSON.parse(decodeURIComponent(fragment))];
}

/** Files that are blobs once `blobOf` has answered. It is asked once for each, unless it fails. */
export function blobFiles(
  label: string,
  names: readonly string[],
  blobOf: (name: string) => Promise<Blob>,
): ModelFiles {
  const blobs = new Map<string, Promise<Blob>>();
  function blob(name: string): Promise<Blob> {
    if (!names.includes(name)) return Promise.reject(new ModelError("not-found", `${label} has no file ${name}`));
    const found = blobs.get(name) ?? blobOf(name);
    blobs.set(name, found);
    found.catch(() => blobs.delete(name));
    return found;
  }
  const path = async (name: string): Promise<string> => URL.createObjectURL(await blob(name));
  return {
    label,
    list: () => names,
    read: async (name, range = [0, Number.MAX_SAFE_INTEGER]) =>
      new Uint8Array(await (await blob(name)).slice(...range).arrayBuffer()),
    path,
    async graphPath(name, data) {
      const paths = await Promise.all(data.map(async (file) => [file.replace(/.*\//, ""), await path(file)]));
      return `${await path(name)}#${encodeURIComponent(JSON.stringify(Object.fromEntries(paths)))}`;
    },
  };
}
