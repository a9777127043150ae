// A GGUF model as weights to convert. All that can be refused is, from the headers alone.
import { labelOf } from "../../sources/files.ts";
import type { GgufFiles } from "../../sources/gguf.ts";
import { readGgufHeader } from "../../sources/gguf-header.ts";
import { ModelError } from "../../workers/model-error.ts";
import { readArchitecture } from "../architectures/read-architecture.ts";
import type { WeightFiles } from "../engine/weight-files.ts";
import { type Dtype, precisionOf } from "../options/dtype.ts";
import { Config } from "../weights/config.ts";
import { ROPE_TENSORS, sharedConfig } from "../weights/gguf/config.ts";
import { type Contents, Keys } from "../weights/gguf/family.ts";
import { layoutOf } from "../weights/gguf/repack.ts";
import { byteLength, encodingOf, ggufFamilyOf, type NamedTensor, nameTensors } from "../weights/gguf/tensor-table.ts";

async function readContents(files: GgufFiles): Promise<Contents> {
  const { label, metadata } = files.gguf;
  const parts = files.list();
  const partCount = Number(metadata["split.count"] || 1);
  if (partCount !== parts.length) {
    const remedy = "Keep the names that llama-gguf-split gave them, which end like -00001-of-00003.gguf.";
    throw new ModelError("not-found", `${label} is one of ${partCount} files of a model. ${remedy}`);
  }
  const later = await Promise.all(parts.slice(1).map((name) => readGgufHeader(files, name, labelOf(files, name))));
  return {
    label,
    metadata: Object.fromEntries(Object.entries(metadata).filter(([key]) => !key.startsWith("tokenizer."))),
    tensors: [files.gguf, ...later].flatMap(({ tensors }, part) => tensors.map((tensor) => ({ ...tensor, part }))),
  };
}

async function readFactors(
  files: GgufFiles,
  { tensors, label }: Contents,
  name: string,
): Promise<number[] | undefined> {
  const tensor = tensors.find((candidate) => candidate.name === name);
  if (!tensor) return undefined;
  const encoding = encodingOf(tensor, label);
  const length = byteLength(encoding, tensor.shape);
  const bytes = await files.read(files.list()[tensor.part], [tensor.offset, tensor.offset + length]);
  if ("decode" in encoding && bytes.length === length) return [...encoding.decode(new Uint8Array(bytes).buffer)];
  throw new ModelError("corrupt", `Cannot read ${name} in ${label}: the file is cut short or damaged`);
}

/** The width that most of the weights have in a graph, unless most are floats. */
function prevailingDtype(tensors: Iterable<NamedTensor>): Dtype | undefined {
  const counts = new Map<Dtype | undefined, number>();
  for (const { encoding, shape } of tensors) {
    const dtype = "decode" in encoding ? undefined : (`q${layoutOf(encoding).bits}` as const);
    counts.set(dtype, (counts.get(dtype) ?? 0) + shape.reduce((values, size) => values * size, 1));
  }
  return [...counts].sort(([, left], [, right]) => right - left)[0]?.[0];
}

/** On the CPU, a model of up to `mostWidened` weights runs as floats unless a dtype is `asked` for. */
export async function ggufWeights(
  files: GgufFiles,
  asked: Dtype | undefined,
  mostWidened: number,
): Promise<WeightFiles> {
  const contents = await readContents(files);
  const own = prevailingDtype(nameTensors(contents).values());
  const keys = new Keys(contents);
  const ropeFactors = await Promise.all(ROPE_TENSORS.map((name) => readFactors(files, contents, name)));
  const shared = sharedConfig(keys, ropeFactors);
  const config = { ...shared, ...ggufFamilyOf(contents).config(keys, shared.rope_parameters) };
  const architecture = readArchitecture(new Config(config, contents.label));
  const count = contents.tensors.reduce((sum, { shape }) => sum + shape.reduce((all, size) => all * size, 1), 0);
  const chosenOn = (onCpu: boolean): Dtype | undefined => asked ?? (onCpu && count <= mostWidened ? "fp32" : undefined);
  const floatsOn = (onCpu: boolean): Dtype => (onCpu ? "fp32" : "fp16");
  return {
    label: contents.label,
    contextLength: architecture.contextLength,
    dtypeOn: (onCpu) => chosenOn(onCpu) ?? own ?? floatsOn(onCpu),
    async fetch(_, onCpu) {
      const weightFiles = await Promise.all(files.list().map((name) => files.path(name)));
      const chosen = chosenOn(onCpu);
      // Otherwise blocks stay blocks and floats stay floats.
      const precision = precisionOf(chosen ?? floatsOn(onCpu), onCpu);
      const keptBits = chosen ? Number(/^q(\d)/.exec(chosen)?.[1] ?? 0) : 8;
      return { architecture, weightFiles, precision, gguf: { contents, keptBits } };
    },
  };
}
