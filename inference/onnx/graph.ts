import protobuf from "protobufjs";

// The fields of the ONNX file format that chatc writes, under their standard numbers.
const SCHEMA = `syntax = "proto2";
  message Model { optional int64 irVersion = 1; optional string producerName = 2; optional Graph graph = 7;
    repeated Opset opsetImport = 8; }
  message Opset { optional string domain = 1; optional int64 version = 2; }
  message Graph { repeated Node node = 1; optional string name = 2; repeated Tensor initializer = 5;
    repeated Value input = 11; repeated Value output = 12; }
  message Node { repeated string input = 1; repeated string output = 2; optional string opType = 4;
    repeated Attribute attribute = 5; optional string domain = 7; }
  message Attribute { optional string name = 1; optional float f = 2; optional int64 i = 3; optional Graph g = 6;
    repeated int64 ints = 8; optional int32 type = 20; }
  message Tensor { repeated int64 dims = 1; optional int32 dataType = 2; repeated float floatData = 4;
    repeated int64 int64Data = 7; optional string name = 8; repeated Entry externalData = 13;
    optional int32 dataLocation = 14; }
  message Entry { optional string key = 1; optional string value = 2; }
  message Value { optional string name = 1; optional Type type = 2; }
  message Type { optional TensorType tensorType = 1; }
  message TensorType { optional int32 elemType = 1; optional Shape shape = 2; }
  message Shape { repeated Dimension dim = 1; }
  message Dimension { optional int64 dimValue = 1; optional string dimParam = 2; }`;

export const ELEMENT = { float32: 1, uint8: 2, int32: 6, int64: 7, bool: 9, float16: 10 } as const;
export type Element = keyof typeof ELEMENT;
const ELEMENT_BYTES: Record<Element, number> = { float32: 4, uint8: 1, int32: 4, int64: 8, bool: 1, float16: 2 };

const ATTRIBUTE = { float: 1, integer: 2, graph: 5, integers: 7 } as const;
const EXTERNAL = 1;
const CONTRIB = "com.microsoft";

/** A bare number is an integer attribute. */
export type Attributes = Record<string, number | number[] | { float: number } | { graph: object }>;
/** A string names a dimension that varies between runs. */
type Shape = readonly (number | string)[];

/** Where a tensor's bytes lie in a file beside the graph. */
export interface Extent {
  location: string;
  offset: number;
  length: number;
}

interface Node {
  opType: string;
  domain: string;
  input: string[];
  output: string[];
  attribute: object[];
}

function modelType(): protobuf.Type {
  return protobuf.parse(SCHEMA).root.lookupType("Model");
}

function describeAttribute([name, value]: [string, Attributes[string]]): object {
  if (typeof value === "number") return { name, type: ATTRIBUTE.integer, i: value };
  if (Array.isArray(value)) return { name, type: ATTRIBUTE.integers, ints: value };
  return "float" in value
    ? { name, type: ATTRIBUTE.float, f: value.float }
    : { name, type: ATTRIBUTE.graph, g: value.graph };
}

export function outputNames(model: Uint8Array): string[] {
  const { graph } = modelType().decode(model) as unknown as { graph: { output: { name: string }[] } };
  return graph.output.map(({ name }) => name);
}

function describeValue(name: string, element: Element, shape?: Shape): object {
  const dim = shape?.map((size) => (typeof size === "number" ? { dimValue: size } : { dimParam: size }));
  return { name, type: { tensorType: { elemType: ELEMENT[element], shape: dim && { dim } } } };
}

/** An ONNX graph under construction. Values are known by name; "" leaves out an optional one. */
export class Graph {
  #nodes: Node[] = [];
  readonly #initializers = new Map<string, object>();
  readonly #inputs = new Map<string, object>();
  readonly #outputs: object[] = [];
  #named = 0;
  #externalBytes = 0;

  /** The size of the weights that lie outside the graph. */
  get externalBytes(): number {
    return this.#externalBytes;
  }

  name(hint: string): string {
    return `${hint}_${this.#named++}`;
  }

  /** Several layers may ask for the same input. */
  input(name: string, element: Element, shape: Shape): string {
    this.#inputs.set(name, describeValue(name, element, shape));
    return name;
  }

  output(name: string, element: Element, shape?: Shape): string {
    this.#outputs.push(describeValue(name, element, shape));
    return name;
  }

  integers(...values: number[]): string {
    // Every layer asks for the same few lists, and ONNX Runtime takes kilobytes for each one that it is given.
    const name = `integers(${values})`;
    this.#initializers.set(name, { dataType: ELEMENT.int64, dims: [values.length], int64Data: values });
    return name;
  }

  float(value: number): string {
    const name = this.name("float");
    this.#initializers.set(name, { dataType: ELEMENT.float32, dims: [], floatData: [value] });
    return name;
  }

  external(element: Element, dims: readonly number[], extent: Extent): string {
    const name = this.name("weight");
    this.#externalBytes += dims.reduce((bytes, size) => bytes * size, ELEMENT_BYTES[element]);
    const externalData = Object.entries(extent).map(([key, value]) => ({ key, value: String(value) }));
    this.#initializers.set(name, { dataType: ELEMENT[element], dims, externalData, dataLocation: EXTERNAL });
    return name;
  }

  /** Adds an operator. ONNX Runtime's own operators are written `com.microsoft.Name`. */
  node(operator: string, input: string[], output: string[], attributes: Attributes = {}): void {
    const domain = operator.startsWith(CONTRIB) ? CONTRIB : "";
    const attribute = Object.entries(attributes).map(describeAttribute);
    this.#nodes.push({ opType: operator.replace(`${CONTRIB}.`, ""), domain, input, output, attribute });
  }

  /** Adds an operator with one output, and returns that. */
  apply(operator: string, input: string[], attributes?: Attributes): string {
    const output = this.name(operator);
    this.node(operator, input, [output], attributes);
    return output;
  }

  /** The float32 value of one of two branches. Only the nodes of the branch that is taken run. */
  choose(condition: string, ifTrue: () => string, ifFalse: () => string): string {
    return this.apply("If", [condition], { then_branch: this.#subgraph(ifTrue), else_branch: this.#subgraph(ifFalse) });
  }

  /** Runs `body` on each slice of the values along their first axis, and stacks its float32 results. */
  mapSlices(values: [value: string, element: Element][], body: (slices: string[]) => string): string {
    const slices = values.map(() => this.name("slice"));
    const input = values.map(([, element], at) => describeValue(slices[at], element));
    const attributes = { body: this.#subgraph(() => body(slices), input), num_scan_inputs: values.length };
    return this.apply(
      "Scan",
      values.map(([value]) => value),
      attributes,
    );
  }

  #subgraph(build: () => string, input: object[] = []): { graph: object } {
    const outer = this.#nodes;
    const node: Node[] = [];
    this.#nodes = node;
    const output = [describeValue(build(), "float32")];
    this.#nodes = outer;
    return { graph: { name: this.name("subgraph"), node, input, output } };
  }

  /**
   * ONNX Runtime repacks a quantized matrix, and lets go of the stored one unless another node reads it, as the lookup in
   * a tied embedding does. This gives such a lookup a mapping of its own, of which only the rows that it reads take memory.
   */
  separateLookups(): void {
    const repacked = new Set(this.#nodes.filter(({ opType }) => opType === "MatMulNBits").map(({ input }) => input[1]));
    for (const node of this.#nodes) {
      const stored = this.#initializers.get(node.input[0]);
      if (!stored || node.opType !== "Gather" || !repacked.has(node.input[0])) continue;
      node.input = node.input.with(0, this.name("lookup"));
      this.#initializers.set(node.input[0], stored);
    }
  }

  split(value: string, axis: number, ...sizes: number[]): string[] {
    const parts = sizes.map(() => this.name("part"));
    this.node("Split", [value, this.integers(...sizes)], parts, { axis });
    return parts;
  }

  reshape(value: string, ...shape: number[]): string {
    return this.apply("Reshape", [value, this.integers(...shape)]);
  }

  cast(value: string, element: Element): string {
    return this.apply("Cast", [value], { to: ELEMENT[element] });
  }

  encode(): Uint8Array {
    return modelType()
      .encode({
        irVersion: 10,
        producerName: "chatc",
        opsetImport: [
          { domain: "", version: 21 },
          { domain: CONTRIB, version: 1 },
        ],
        graph: {
          name: "decoder",
          node: this.#nodes,
          initializer: [...this.#initializers].map(([name, tensor]) => ({ name, ...tensor })),
          input: [...this.#inputs.values()],
          output: this.#outputs,
        },
      })
      .finish();
  }
}
