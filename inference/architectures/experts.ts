// A mixture of experts. Each token's row is repeated for each expert that it chose, and the rows are sorted by expert, so
// that an expert is one ordinary product over its own rows. One that has none costs no arithmetic, and isn't read.
// ONNX Runtime's MoE operators can't serve: on the CPU their only gate is SiLU.

import type { Graph } from "../onnx/graph.ts";
import type { Config } from "../weights/config.ts";
import { cutRows } from "../weights/cut-rows.ts";
import type { Matrix } from "../weights/weight-store.ts";
import type { Activation } from "./feed-forward.ts";
import type { Layers } from "./layers.ts";
import { wideGated, widen } from "./wide.ts";

/** WebGPU promises a shader eight buffers, so a Split or a Concat may have seven parts. */
const MOST_PARTS = 7;

export interface Experts {
  count: number;
  perToken: number;
  /** Of each expert's hidden layer. */
  width: number;
  /** Whether the shares of a token's experts are scaled to add up to 1. */
  normalizesShares: boolean;
}

/** Both are [tokens, experts per token]. */
export interface Routing {
  chosen: string;
  /** Wide. */
  shares: string;
}

export function readExperts(config: Config, countKey: string, perTokenKey: string, normalizesShares: boolean): Experts {
  const [count, perToken] = [config.count(countKey), config.count(perTokenKey)];
  if (perToken > count) throw config.invalid(perTokenKey, `at most ${countKey}`);
  return { count, perToken, width: config.count("moe_intermediate_size"), normalizesShares };
}

/** Chooses each token's experts by the linear layer `name`. That is never quantized, since a small error changes a choice. */
export function route(layers: Layers, input: string, name: string, experts: Experts): Routing {
  const { graph, model } = layers;
  const { count, perToken, normalizesShares } = experts;
  const scores = widen(layers, layers.linear(input, model.hiddenSize, [[name, count]], false, "fp32"));
  const softmax = (values: string): string => graph.apply("Softmax", [values]);
  const byToken = graph.reshape(scores, -1, count);
  const [highest, chosen] = [graph.name("highest"), graph.name("chosen")];
  graph.node("TopK", [normalizesShares ? byToken : softmax(byToken), graph.integers(perToken)], [highest, chosen]);
  return { chosen, shares: normalizesShares ? softmax(highest) : highest };
}

type Product = Matrix["multiply"];

/** One matrix for each expert, whether they are stored as one tensor, `fused`, or as each expert's `parts`. */
function expertProducts(
  layers: Layers,
  prefix: string,
  { fused, parts }: { fused: string; parts: string[] },
  [count, partRows, columns]: number[],
): Product[] {
  const { tensors, store, dtype } = layers;
  if (!tensors.has(`${prefix}.${fused}`)) {
    return Array.from(
      { length: count },
      (_, expert) => (input) =>
        layers.linear(
          input,
          columns,
          parts.map((part) => [`${prefix}.${expert}.${part}`, partRows]),
        ),
    );
  }
  const rows = parts.length * partRows;
  const all = tensors.read(`${prefix}.${fused}`, [count, rows, columns]);
  return cutRows(all, columns, Array(count).fill(rows)).map(
    (pieces, expert) => store.matrix(`${prefix}.${fused}.${expert}`, pieces, rows, columns, dtype).multiply,
  );
}

/** The places that sort a list of integers. */
function sortingOrder(graph: Graph, list: string): string {
  const order = graph.name("order");
  graph.node("TopK", [list, graph.apply("Shape", [list])], [graph.name("sorted"), order], { largest: 0 });
  return order;
}

/**
 * Each expert's first row among the sorted ones, then the number of rows. A Split reads its sizes on the host, so the
 * choices go there in one copy. No GPU multiplies 64-bit integers as matrices, so a product with 1 moves them, and
 * as that 1 is a shape, ONNX Runtime keeps all that follows from the product on the CPU too.
 */
function expertStarts({ graph, cache }: Layers, choices: string, count: number): string {
  // The shape of the choices won't do: where their number is fixed, it is folded into a constant.
  const one = graph.apply("Shape", [graph.reshape(cache.ids, -1, 1)], { start: 1 });
  const onHost = graph.apply("MatMul", [graph.reshape(choices, -1, 1), one]);
  const isEarlier = graph.apply("Less", [graph.reshape(onHost, -1, 1), graph.integers(...Array(count + 1).keys())]);
  return graph.apply("ReduceSum", [graph.cast(isEarlier, "int64"), graph.integers(0)], { keepdims: 0 });
}

/** Multiplies sorted rows by their experts' matrices. `starts` has each expert's first row, then the number of rows. */
function groupedProduct(graph: Graph, rows: string, starts: string, products: Product[]): string {
  const startsOf = (experts: number[]): string => graph.apply("Gather", [starts, graph.integers(...experts)]);
  function multiply(input: string, first: number, end: number): string {
    if (end - first === 1) return products[first](input);
    let span = 1;
    while (span * MOST_PARTS < end - first) span *= MOST_PARTS;
    const firsts = Array.from({ length: Math.ceil((end - first) / span) }, (_, part) => first + part * span);
    const ends = [...firsts.slice(1), end];
    const parts = firsts.map(() => graph.name("rows"));
    graph.node("Split", [input, graph.apply("Sub", [startsOf(ends), startsOf(firsts)])], parts, { axis: 0 });
    const results = parts.map((part, at) => multiply(part, firsts[at], ends[at]));
    return graph.apply("Concat", results, { axis: 0 });
  }
  return multiply(rows, 0, products.length);
}

/** The wide sum of the chosen experts' gated feed-forward layers, each times its share. */
export function mixExperts(
  layers: Layers,
  input: string,
  prefix: string,
  { count, perToken, width }: Experts,
  { chosen, shares }: Routing,
  activation: Activation,
): string {
  const { graph } = layers;
  const { hiddenSize } = layers.model;
  const gatesAndUps = { fused: "gate_up_proj", parts: ["gate_proj", "up_proj"] };
  const widening = expertProducts(layers, prefix, gatesAndUps, [count, width, hiddenSize]);
  const downs = { fused: "down_proj", parts: ["down_proj"] };
  const narrowing = expertProducts(layers, prefix, downs, [count, hiddenSize, width]);

  const choices = graph.reshape(chosen, -1);
  const order = sortingOrder(graph, choices);
  const starts = expertStarts(layers, choices, count);
  const tokens = graph.apply("Div", [order, graph.integers(perToken)]);
  const rows = graph.apply("Gather", [graph.reshape(input, -1, hiddenSize), tokens]);

  const gateAndUp = graph.split(groupedProduct(graph, rows, starts, widening), -1, width, width);
  const sorted = wideGated(layers, activation, gateAndUp, (gated) => groupedProduct(graph, gated, starts, narrowing));
  const byToken = graph.reshape(graph.apply("Gather", [sorted, sortingOrder(graph, order)]), -1, perToken, hiddenSize);
  const mixed = graph.apply("MatMul", [graph.reshape(shares, -1, 1, perToken), byToken]);
  return layers.byToken(mixed, hiddenSize);
}
