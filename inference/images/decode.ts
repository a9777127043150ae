// Decodes an image with sharp, to the colours that PIL's `convert("RGB")` gives: no colour profile, and alpha dropped.
import type { Sharp } from "sharp";
import { ModelError } from "../../workers/model-error.ts";
import type { Bitmap } from "./family.ts";
import type { Header } from "./header.ts";
import { MOST_PIXELS, refuseDamaged } from "./picture.ts";
import type { Picture } from "./types.ts";

const wordsOf = (bytes: Uint8Array): Int32Array => new Int32Array(bytes.buffer, bytes.byteOffset, bytes.length / 4);

/** PIL multiplies each ink with the black one, where sharp would apply a printer's profile. */
async function readInks(image: Sharp): Promise<Int32Array> {
  const inks = await image.pipelineColourspace("cmyk").toColourspace("cmyk").raw().toBuffer();
  for (let at = 0; at < inks.length; at += 4) {
    const light = 255 - inks[at + 3];
    for (let ink = at; ink < at + 3; ink++) inks[ink] = light - Math.round((inks[ink] * light) / 255);
  }
  return wordsOf(inks);
}

/** PIL clips 16-bit grey to 255, though it scales every other kind of 16-bit image. */
async function readDeepGrey(image: Sharp): Promise<Int32Array> {
  const bytes = await image.toColourspace("grey16").removeAlpha().raw({ depth: "ushort" }).toBuffer();
  const greys = new Uint16Array(bytes.buffer, bytes.byteOffset, bytes.length / 2);
  return new Int32Array(greys).map((grey) => Math.min(grey, 255) * 0x010101);
}

/** A PNG's header has its bit depth and then its colour type, which is 0 for grey without alpha. */
const isDeepGrey = (bytes: Uint8Array, { type }: Header): boolean =>
  type === "png" && bytes[24] === 16 && bytes[25] === 0;

/** The pixels as they are stored, before EXIF rotation. */
export async function decode({ bytes, field }: Picture, header: Header): Promise<Bitmap> {
  const { default: sharp } = await import("sharp").catch((error: Error) => {
    const reason = error.message.split("\n")[0];
    throw new ModelError("unsupported", `Images need the package sharp. Install it: npm install sharp (${reason})`);
  });
  try {
    const image = sharp(bytes, { ignoreIcc: true, failOn: "error", limitInputPixels: MOST_PIXELS });
    const { space, width, height } = await image.metadata();
    if (space === "cmyk") return { data: await readInks(image), width, height };
    if (isDeepGrey(bytes, header)) return { data: await readDeepGrey(image), width, height };
    return { data: wordsOf(await image.toColourspace("srgb").ensureAlpha().raw().toBuffer()), width, height };
  } catch (error) {
    return refuseDamaged(field, error);
  }
}
