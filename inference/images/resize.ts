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

function tapsOf(from: number, to: number, filter: Filter): Taps {
  const { radius, at } = KERNELS[filter];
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

function resizeAcross({ data, width: from, height }: Bitmap, width: number, filter: Filter): Bitmap {
  const { starts, counts, weights, stride, precision } = tapsOf(from, width, filter);
  const result = new Uint8ClampedArray(3 * width * height);
  const half = 1 << (precision - 1);
  for (let y = 0, to = 0; y < height; y++) {
    for (let x = 0; x < width; x++, to += 3) {
      let red = half;
      let green = half;
      let blue = half;
      for (let tap = x * stride, end = tap + counts[x], at = 3 * (y * from + starts[x]); tap < end; tap++, at += 3) {
        const weight = weights[tap];
        red = (red + Math.imul(weight, data[at])) | 0;
        green = (green + Math.imul(weight, data[at + 1])) | 0;
        blue = (blue + Math.imul(weight, data[at + 2])) | 0;
      }
      result[to] = red >> precision;
      result[to + 1] = green >> precision;
      result[to + 2] = blue >> precision;
    }
  }
  return { data: new Uint8Array(result.buffer), width, height };
}

function resizeDown({ data, width, height: from }: Bitmap, height: number, filter: Filter): Bitmap {
  const { starts, counts, weights, stride, precision } = tapsOf(from, height, filter);
  const length = 3 * width;
  const result = new Uint8ClampedArray(length * height);
  const half = 1 << (precision - 1);
  for (let y = 0, to = 0; y < height; y++) {
    const first = y * stride;
    const end = first + counts[y];
    const top = starts[y] * length;
    for (let x = 0; x < length; x += 3, to += 3) {
      let red = half;
      let green = half;
      let blue = half;
      for (let tap = first, at = top + x; tap < end; tap++, at += length) {
        const weight = weights[tap];
        red = (red + Math.imul(weight, data[at])) | 0;
        green = (green + Math.imul(weight, data[at + 1])) | 0;
        blue = (blue + Math.imul(weight, data[at + 2])) | 0;
      }
      result[to] = red >> precision;
      result[to + 1] = green >> precision;
      result[to + 2] = blue >> precision;
    }
  }
  return { data: new Uint8Array(result.buffer), width, height };
}

export function resize(bitmap: Bitmap, { width, height }: Size, filter: Filter): Bitmap {
  const across = width === bitmap.width ? bitmap : resizeAcross(bitmap, width, filter);
  return height === bitmap.height ? across : resizeDown(across, height, filter);
}
