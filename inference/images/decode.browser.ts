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
  // A canvas would multiply the colours by their alpha, and so lose those of clear pixels. A video frame keeps them.
  const frame = new VideoFrame(image, { timestamp: 0 });
  try {
    const data = new Int32Array(width * height);
    await frame.copyTo(data);
    if (frame.format?.startsWith("BGR")) {
      for (let i = 0; i < data.length; i++)
        data[i] = ((data[i] & 255) << 16) | (data[i] & 0xff00) | ((data[i] >> 16) & 255);
    }
    return { data, width, height };
  } finally {
    frame.close();
    image.close();
  }
}
