// Decodes an image with the browser's own decoder.
import type { Bitmap } from "./family.ts";
import type { Header } from "./header.ts";
import { refuseDamaged } from "./picture.ts";
import type { Picture } from "./types.ts";

/** The pixels as they are stored, before EXIF rotation. */
export async function decode({ bytes, field }: Picture, { orientationAt }: Header): Promise<Bitmap> {
  // Browsers rotate some formats and not others, and have no option to rotate none.
  const file = new Uint8Array(bytes);
  if (orientationAt !== undefined) file.fill(0, orientationAt, orientationAt + 2);
  const options = { colorSpaceConversion: "none", premultiplyAlpha: "none" } as const;
  const image = await createImageBitmap(new Blob([file]), options).catch((error) => refuseDamaged(field, error));
  const { width, height } = image;
  const context = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
  if (!context) throw new Error("This browser gave no canvas to decode an image on");
  context.drawImage(image, 0, 0);
  image.close();
  const withAlpha = context.getImageData(0, 0, width, height).data;
  const data = new Uint8Array(3 * width * height);
  for (let from = 0, to = 0; to < data.length; from++) if (from % 4 !== 3) data[to++] = withAlpha[from];
  return { data, width, height };
}
