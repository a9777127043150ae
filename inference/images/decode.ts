// Decodes an image with sharp, to the colours that PIL's `convert("RGB")` gives: no colour profile, and alpha dropped.
import type { Sharp } from "sharp";
import { ModelError } from "../../workers/model-error.ts";
import type { Bitmap } from "./family.ts";
import type { Header } from "./header.ts";
import { MOST_PIXELS, refuseDamaged } from "./picture.ts";
import type { Picture } from "./types.ts";

/** PIL multiplies each ink with the black one, where sharp would apply a printer's profile. */
async function readInks(image: Sharp): Promise<Uint8Array> {
  const inks = await image.pipelineColourspace("cmyk").toColourspace("cmyk").raw().toBuffer();
  const colours = new Uint8Array((inks.length / 4) * 3);
  for (let from = 0, to = 0; from < inks.length; from += 4) {
    const light = 255 - inks[from + 3];
    for (let ink = 0; ink < 3; ink++) colours[to++] = light - Math.round((inks[from + ink] * light) / 255);
  }
  return colours;
}

/** PIL clips 16-bit grey to 255, though it scales every other kind of 16-bit image. */
async function readDeepGrey(image: Sharp): Promise<Uint8Array> {
  const bytes = await image.toColourspace("grey16").removeAlpha().raw({ depth: "ushort" }).toBuffer();
  const greys = new Uint16Array(bytes.buffer, bytes.byteOffset, bytes.length / 2);
  const colours = new Uint8Array(3 * greys.length);
  for (let i = 0; i < colours.length; i++) colours[i] = Math.min(greys[(i / 3) | 0], 255);
  return colours;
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
    return { data: await image.removeAlpha().toColourspace("srgb").raw().toBuffer(), width, height };
  } catch (error) {
    return refuseDamaged(field, error);
  }
}
