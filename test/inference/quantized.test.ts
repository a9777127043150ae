import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Tensor } from "onnxruntime-node";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { createSession } from "../../inference/engine/runners/session.ts";
import { writeDataFile } from "../../inference/onnx/data-file.ts";
import { Graph } from "../../inference/onnx/graph.ts";
import { precisionOf } from "../../inference/options/dtype.ts";
import { foldOffsets } from "../../inference/weights/blocks/fold-offsets.ts";
import { widenBlocks } from "../../inference/weights/blocks/widen-blocks.ts";
import { withSampleFirst } from "../../inference/weights/cut-rows.ts";
import { dequantize, ENCODINGS, unpackGroups } from "../../inference/weights/gguf/encodings.ts";
import { layoutOf, repack } from "../../inference/weights/gguf/repack.ts";
import { WeightStore } from "../../inference/weights/weight-store.ts";
import { folderWith } from "../support/hub.ts";
import { root } from "../support/needs.ts";
import { rounded, unfolded, valuesOf, withRoundedFloats } from "./rounded-weights.ts";
import { FAMILIES, fixture, largestGap, logitsOf, variant } from "./support.ts";

const norm = (values) => Math.sqrt(values.reduce((sum, value) => sum + value * value, 0));
const relativeError = (actual, expected) => norm(expected.map((value, i) => value - actual[i])) / norm(expected);

/** Nearly normal, and the same at every run. */
function noise(length, seed) {
  let state = seed;
  const uniform = () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
  return Float32Array.from({ length }, () => uniform() + uniform() + uniform() + uniform() - 2);
}

for (const family of FAMILIES) {
  for (const dtype of ["q8", "q4"]) {
    test(`${family} in ${dtype} gives the logits of floats that were rounded alike`, async () => {
      const expected = await withRoundedFloats(() => logitsOf(variant(family), family, { dtype }));
      // A brief session multiplies in floats. The fast kernels, which round their inputs too, are checked below.
      const error = relativeError(await logitsOf(fixture(family), family, { dtype, isBrief: true }), expected);
      assert.ok(error < 1e-4, `off by ${error}`);
    });
  }
}

/** Checks a stored matrix's products and rows against `values`, in both forms of blocks. */
async function checkMatrix(tensor, values, columns, dtype, rowTolerance) {
  const rows = values.length / columns;
  const rowAt = (list, row) => list.subarray(row * columns, (row + 1) * columns);
  for (const isBytewise of [false, true]) {
    const folder = folderWith();
    let graph = new Graph();
    writeDataFile(folder, (data) => {
      graph = new Graph();
      const precision = { ...precisionOf(dtype, true), isBytewise };
      const store = new WeightStore(graph, data, { activation: "float32" }, precision);
      const matrix = store.matrix("matrix", tensor, rows, columns, dtype);
      const input = graph.input("input", "float32", ["tokens", columns]);
      graph.node("Identity", [matrix.multiply(input)], [graph.output("product", "float32")]);
      graph.node("Identity", [matrix.pickRows(graph.integers(rows - 1, 0))], [graph.output("rows", "float32")]);
      return graph;
    });
    const session = await createSession(graph.encode(), { device: "cpu", threads: 1, dataFolder: folder });
    for (const tokens of [1, 9]) {
      const input = noise(tokens * columns, 7);
      const outputs = await session.run({ input: new Tensor(input, [tokens, columns]) });
      const expected = Float32Array.from({ length: tokens * rows }, (_, at) =>
        rowAt(values, at % rows).reduce((sum, value, i) => sum + value * input[Math.floor(at / rows) * columns + i], 0),
      );
      // Rounding the input to 8 bits costs about 0.6%.
      const error = relativeError(outputs.product.data, expected);
      assert.ok(error < 0.01 + rowTolerance, `the product is off by ${error}`);
      const rowError = relativeError(outputs.rows.data, [...rowAt(values, rows - 1), ...rowAt(values, 0)]);
      assert.ok(rowError < rowTolerance, `the rows are off by ${rowError}`);
    }
    await session.release();
  }
}

for (const dtype of ["q8", "q4"]) {
  test(`the fast kernels multiply by a matrix in ${dtype} as by its rounded floats`, async () => {
    for (const columns of [48, 1024, 1120]) {
      const values = noise(40 * columns, columns);
      await checkMatrix([values], rounded(values, columns, dtype), columns, dtype, 5e-4);
    }
  });
}

test("rounding errs no more than its steps require, even in columns of small weights", () => {
  const values = noise(64 * 256, 1).map((value, i) => (i % 8 ? value : value / 10));
  const small = (list) => list.filter((_, i) => i % 8 === 0);
  assert.ok(relativeError(rounded(values, 256, "q8"), values) < 0.006);
  assert.ok(relativeError(rounded(values, 256, "q4"), values) < 0.075);
  assert.ok(relativeError(small(rounded(values, 256, "q4")), small(values)) < 0.08);
});

test("zeros stay zeros, and a constant stays itself", () => {
  for (const dtype of ["q8", "q4"]) {
    for (const value of [0, 0.25]) {
      const values = new Float32Array(128).fill(value);
      assert.ok(largestGap(rounded(values, 64, dtype), values) <= value / 1000, `${value} in ${dtype}`);
    }
  }
});

test("joining the first pieces keeps every row in order", () => {
  const pieces = Array.from({ length: 7 }, (_, piece) => noise(400, piece + 1));
  const joined = [...withSampleFirst(pieces, 2)];
  assert.is(joined[0].length, 1200);
  assert.equal(...[joined, pieces].map((list) => list.flatMap((piece) => [...piece])));
});

const encodings = JSON.parse(readFileSync(join(root, "test/fixtures/gguf/encodings.json"), "utf8"));
for (const [name, { type, blocks }] of Object.entries(encodings)) {
  const encoding = ENCODINGS.get(type);
  const groups = unpackGroups(encoding, new Uint8Array(Buffer.from(blocks, "base64")));
  const [layout, piece, values] = [layoutOf(encoding), repack(encoding, groups), dequantize(encoding, groups)];

  if (layout.bits === 8 && encoding.codeBits < 8) {
    test(`${name} in longer blocks is within half a step of 8 bits`, () => {
      const wide = widenBlocks(piece, layout, 64);
      for (const [block, actual] of valuesOf(wide, 8, 64, 1).entries()) {
        assert.ok(largestGap(actual, values.subarray(64 * block, 64 * (block + 1))) <= 0.57 * wide.scales[block]);
      }
    });
  } else if (layout.hasOffsets) {
    test(`${name} with its offsets as weights is within half a step of those`, () => {
      const count = piece.scales.length;
      const folded = foldOffsets(piece, count, layout.blockSize);
      const step = Math.max(...folded.scales.subarray(count));
      assert.ok(largestGap(unfolded(folded, layout.blockSize, count)[0], values) <= 0.501 * step);
    });
  }
}

test("the fast kernels multiply by a file's blocks with offsets, and by short ones", async () => {
  for (const [bits, codeBits, blockSize, hasOffsets] of [
    [4, 4, 32, true],
    [4, 4, 16, true],
    [8, 5, 32, true],
    [8, 6, 16, false],
  ]) {
    const [rows, columns] = [40, 768];
    const count = (rows * columns) / blockSize;
    const encoding = { codeBits, groupSize: blockSize, hasMinimums: hasOffsets };
    const scales = noise(count, 2).map((value) => 1 + value / 4);
    const groups = {
      codes: Uint8Array.from(noise(rows * columns, 3), (value) => (value / 4 + 0.5) * 2 ** codeBits),
      scales,
      minimums: hasOffsets ? noise(count, 4).map((value, i) => (value - 2 ** (codeBits - 1)) * scales[i]) : undefined,
    };
    const quantized = [{ layout: layoutOf(encoding), rows, pieces: [repack(encoding, groups)] }];
    assert.is(quantized[0].layout.bits, bits);
    await checkMatrix(Object.assign([], { quantized }), dequantize(encoding, groups), columns, "fp32", 0.013);
  }
});

test.run();
