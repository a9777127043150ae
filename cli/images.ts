import { Option } from "commander";
import { readBytes } from "../sources/disk.ts";

export const imageOption = (help: string): Option =>
  new Option("--image <path>", `${help}: PNG, JPEG or WebP (repeatable)`).argParser(
    (path: string, earlier: string[] = []) => [...earlier, path],
  );

/** Each header is checked here, so that an error names the file and comes before a model loads. */
export async function readImages(paths: string[] = []): Promise<Uint8Array[]> {
  const images: Uint8Array[] = [];
  for (const path of paths) {
    const { readPicture } = await import("../inference/images/picture.ts");
    images.push(readPicture(await readBytes(path), path).bytes);
  }
  return images;
}

/** The images come first, as in the chats that these models were trained on. */
export const withImages = (images: Uint8Array[], text: string): string | object[] =>
  images.length ? [...images.map((image) => ({ type: "image", image })), { type: "text", text }] : text;
