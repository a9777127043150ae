export const DEVICES = ["auto", "cpu", "cuda", "webgpu", "dml", "coreml"] as const;

export type Device = (typeof DEVICES)[number];

/** One of ONNX Runtime's execution providers. */
export type Provider = Exclude<Device, "auto">;

/** A device, or a way of running on one, that was not taken. */
export interface PassedOver {
  device: Provider;
  reason: string;
}

/** A provider that "auto" considers, and what rules it out here, if something does. */
export interface Candidate {
  device: Provider;
  obstacle?: string;
}
