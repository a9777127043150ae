// Resizes bytes as PyTorch does with antialiasing: across and then down, with 16-bit weights and rounding after each pass.
import type { Bitmap, Filter } from "./family.ts";
import type { Size } from "./types.ts";

/** Output `i` is the sum of `counts[i]` inputs from `starts[i]` on, with the weights from `i * stride` on. */
interface Taps {
  starts: Int32Array;
  counts: Int32Array;
  weights: Int16Array;
  stride: number;
  /** The bits of a weight that follow its binary point. */
  precision: number;
}

const sinc = (x: number): number => (x === 0 ? 1 : Math.sin(x * Math.PI) / (x * Math.PI));

const KERNELS: Record<Filter, { radius: number; at(distance: number): number }> = {
  bilinear: { radius: 1, at: (x) => 1 - x },
  bicubic: { radius: 2, at: (x) => (x < 1 ? (1.5 * x - 2.5) * x * x + 1 : ((-0.5 * x + 2.5) * x - 4) * x + 2) },
  lanczos: { radius: 3, at: (x) => sinc(x) * sinc(x / 3) },
};

/** For a side that keeps its length. */
const COPY = { radius: 0.5, at: () => 1 };

function tapsOf(from: number, to: number, filter: Filter): Taps {
  const { radius, at } = from === to ? COPY : KERNELS[filter];
  const scale = from / to;
  const support = radius * Math.max(scale, 1);
  const step = 1 / Math.max(scale, 1);
  const stride = 2 * Math.ceil(support) + 1;
  const starts = new Int32Array(to);
  const counts = new Int32Array(to);
  const exact = new Float64Array(to * stride);
  let largest = 0;
  for (let i = 0; i < to; i++) {
    const centre = scale * (i + 0.5);
    starts[i] = Math.max(centre - support + 0.5, 0);
    counts[i] = Math.min(Math.min(Math.trunc(centre + support + 0.5), from) - starts[i], stride);
    const row = exact.subarray(i * stride, i * stride + counts[i]);
    let total = 0;
    for (let j = 0; j < row.length; j++) {
      const distance = Math.abs((j + starts[i] - centre + 0.5) * step);
      row[j] = distance < radius ? at(distance) : 0;
      total += row[j];
    }
    for (let j = 0; j < row.length; j++) {
      row[j] /= total;
      largest = Math.max(largest, row[j]);
    }
  }
  let precision = 0;
  while (precision < 22 && Math.trunc(0.5 + largest * 2 ** (precision + 1)) < 2 ** 15) precision++;
  const weights = new Int16Array(exact.length);
  for (let i = 0; i < exact.length; i++) weights[i] = exact[i] * (1 << precision) + (exact[i] < 0 ? -0.5 : 0.5);
  return { starts, counts, weights, stride, precision };
}

/** Without branches, which the overshoot at sharp edges would make unpredictable. */
function toByte(value: number): number {
  const positive = value & ~(value >> 31);
  return (positive | ((255 - positive) >> 31)) & 255;
}

/** Lines resized together, so that their results are stored side by side. */
const BAND = 16;

/** Resizes each row and writes it as a column. Done twice, it resizes both sides and reads memory only in order. */
function resizeRowsToColumns({ data, width: from, height: rows }: Bitmap, to: number, filter: Filter): Bitmap {
  const { starts, counts, weights, stride, precision } = tapsOf(from, to, filter);
  const result = new Int32Array(to * rows);
  const half = 1 << (precision - 1);
  for (let top = 0; top < rows; top += BAND) {
    const bottom = Math.min(top + BAND, rows);
    for (let x = 0; x < to; x++) {
      const first = x * stride;
      const end = first + counts[x];
      const start = starts[x];
      for (let y = top; y < bottom; y++) {
        let red = half;
        let green = half;
        let blue = half;
        for (let tap = first, at = y * from + start; tap < end; tap++, at++) {
          const weight = weights[tap];
          const pixel = data[at];
          red = (red + Math.imul(weight, pixel & 255)) | 0;
          green = (green + Math.imul(weight, (pixel >> 8) & 255)) | 0;
          blue = (blue + Math.imul(weight, (pixel >> 16) & 255)) | 0;
        }
        result[x * rows + y] =
          toByte(red >> precision) | (toByte(green >> precision) << 8) | (toByte(blue >> precision) << 16);
      }
    }
  }
  return { data: result, width: rows, height: to };
}

export function resize(bitmap: Bitmap, { width, height }: Size, filter: Filter): Bitmap {
  if (width === bitmap.width && height === bitmap.height) return bitmap;
  return resizeRowsToColumns(resizeRowsToColumns(bitmap, width, filter), height, filter);
}
