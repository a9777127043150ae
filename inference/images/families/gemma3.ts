// Gemma 3 sees every image at one size.
import { type Family, type PixelSettings, readPixelSettings, unsupportedSetting } from "../family.ts";
import type { ProcessorSettings, Size } from "../types.ts";

export interface Gemma3Settings extends ProcessorSettings, PixelSettings {
  family: "gemma3";
  size: Size;
  tokensPerImage: number;
}

export const gemma3: Family<Gemma3Settings> = {
  read(image, processor) {
    if (image.get("do_pan_and_scan")) throw unsupportedSetting(image, "do_pan_and_scan");
    const size = image.withDefaults({ size: { width: 224, height: 224 } }).section("size");
    return {
      family: "gemma3",
      placeholder: "<start_of_image>",
      imageToken: "<image_soft_token>",
      ...readPixelSettings(image, { resample: 2 }),
      size: { width: size.count("width"), height: size.count("height") },
      tokensPerImage: processor.count("image_seq_length", 256),
    };
  },

  layout: ({ placeholder, imageToken, tokensPerImage }) => ({
    text: `\n\n${placeholder}${imageToken.repeat(tokensPerImage)}<end_of_image>\n\n`,
  }),

  pixels({ size }, bitmap, canvas) {
    const values = new Float32Array(3 * size.height * size.width);
    canvas.copy(canvas.resize(bitmap, size), { left: 0, top: 0, ...size }, values, 0);
    return { values, shape: [1, 3, size.height, size.width] };
  },
};
