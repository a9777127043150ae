export const DTYPES = ["fp32", "fp16", "q8", "q4"] as const;

/** The precision of a model's weights. */
export type Dtype = (typeof DTYPES)[number];
