export const DTYPES = ["fp32", "fp16", "q8", "q4", "q4f16"] as const;

/** The precision of a model's weights. `q4f16` is an export in 4 bits that computes in 16. */
export type Dtype = (typeof DTYPES)[number];

export interface Precision {
  dtype: Dtype;
  /** How many 8-bit weights share a scale. */
  byteBlockSize: number;
  /** For a CPU with no kernel for blocks. Every code then takes a byte. */
  isBytewise?: boolean;
}

/** On the CPU, larger blocks make a step a tenth faster. WebGPU's fast kernels take only blocks of 32. */
export function precisionOf(dtype: Dtype, onCpu: boolean): Precision {
  // In a graph that is made here, the device decides the activations' type.
  return { dtype: dtype === "q4f16" ? "q4" : dtype, byteBlockSize: onCpu && dtype.startsWith("q") ? 64 : 32 };
}
