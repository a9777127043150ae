// Reads what an image file says of itself, without decoding it.
import { imageMeta } from "image-meta";
import type { Size } from "./types.ts";

/** The size is that of the stored pixels, before EXIF rotation. */
export interface Header extends Size {
  /** A file extension, such as "png" or "jpg". */
  type: string;
  /** EXIF's code, 1 to 8. */
  orientation: number;
  /** Where the file has EXIF's code, in two bytes. */
  orientationAt?: number;
}

const ORIENTATION_TAG = 0x112;
const EXIF_PREFIX = "Exif\0\0";
const XMP_ORIENTATION = /tiff:Orientation(?:="|>)(\d)/;
const START_OF_SCAN = 0xda;
const APP1 = 0xe1;

const viewOf = (bytes: Uint8Array): DataView => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

const spells = (bytes: Uint8Array, at: number, text: string): boolean => {
  let i = 0;
  while (i < text.length && bytes[at + i] === text.charCodeAt(i)) i++;
  return i === text.length;
};

type Metadata = [kind: "exif" | "xmp", data: Uint8Array];

/** `image-meta` reads the orientation of a JPEG's EXIF data only, and PIL that of all three formats, and of XMP. */
const METADATA: Record<string, (bytes: Uint8Array, view: DataView) => Generator<Metadata>> = {
  *png(bytes, view) {
    for (let at = 8; at + 8 <= bytes.length; ) {
      const end = at + 8 + view.getUint32(at);
      if (spells(bytes, at + 4, "eXIf")) yield ["exif", bytes.subarray(at + 8, end)];
      if (spells(bytes, at + 4, "iTXtXML:com.adobe.xmp")) yield ["xmp", bytes.subarray(at + 8, end)];
      at = end + 4;
    }
  },
  *webp(bytes, view) {
    for (let at = 12; at + 8 <= bytes.length; ) {
      const end = at + 8 + view.getUint32(at + 4, true);
      if (spells(bytes, at, "EXIF")) yield ["exif", bytes.subarray(at + 8, end)];
      if (spells(bytes, at, "XMP ")) yield ["xmp", bytes.subarray(at + 8, end)];
      at = end + (end % 2);
    }
  },
  *jpg(bytes, view) {
    for (let at = 2; at + 4 <= bytes.length; ) {
      const marker = bytes[at + 1];
      const isPadding = bytes[at] !== 0xff || marker === 0xff || marker === 0;
      const end = isPadding ? at + 1 : at + 2 + view.getUint16(at + 2);
      if (!isPadding && marker === START_OF_SCAN) return;
      if (!isPadding && marker === APP1) {
        yield [spells(bytes, at + 4, EXIF_PREFIX) ? "exif" : "xmp", bytes.subarray(at + 4, end)];
      }
      at = end;
    }
  },
};

/** Damaged EXIF data says nothing, since the pixels are whole without it. */
function findOrientation(exif: Uint8Array): { value: number; byteOffset: number } | undefined {
  const tiff = spells(exif, 0, EXIF_PREFIX) ? exif.subarray(EXIF_PREFIX.length) : exif;
  const isLittle = spells(tiff, 0, "II");
  if (tiff.length < 8 || !(isLittle || spells(tiff, 0, "MM"))) return undefined;
  const view = viewOf(tiff);
  const directory = view.getUint32(4, isLittle);
  if (directory + 2 > tiff.length) return undefined;
  const end = Math.min(tiff.length, directory + 2 + 12 * view.getUint16(directory, isLittle));
  for (let at = directory + 2; at + 12 <= end; at += 12) {
    if (view.getUint16(at, isLittle) !== ORIENTATION_TAG) continue;
    const isLong = view.getUint16(at + 2, isLittle) === 4;
    const place = at + (isLong && !isLittle ? 10 : 8);
    return { value: view.getUint16(place, isLittle), byteOffset: tiff.byteOffset + place };
  }
  return undefined;
}

/** Undefined unless the file starts as a PNG, JPEG or WebP does. It throws if the header is damaged. */
export function readHeader(bytes: Uint8Array): Header | undefined {
  const isKnown = spells(bytes, 0, "\x89PNG") || spells(bytes, 0, "\xff\xd8") || spells(bytes, 8, "WEBP");
  if (!isKnown) return undefined;
  const { type = "", width = 0, height = 0 } = imageMeta(bytes);
  if (!Object.hasOwn(METADATA, type) || !width || !height) throw new Error("it states no size");
  const metadata: { exif?: Uint8Array; xmp?: Uint8Array } = {};
  for (const [kind, data] of METADATA[type](bytes, viewOf(bytes))) metadata[kind] ??= data;
  const found = metadata.exif && findOrientation(metadata.exif);
  const code = found?.value ?? Number(XMP_ORIENTATION.exec(new TextDecoder().decode(metadata.xmp))?.[1]);
  const orientation = code >= 1 && code <= 8 ? code : 1;
  return { type, width, height, orientation, orientationAt: found && found.byteOffset - bytes.byteOffset };
}

export function uprightSize({ width, height }: Size, orientation: number): Size {
  return orientation > 4 ? { width: height, height: width } : { width, height };
}
