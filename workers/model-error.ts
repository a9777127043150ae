export type ModelErrorCode =
  "not-found" | "download" | "unsupported" | "corrupt" | "device" | "context-length" | "crashed";

/** A model that can't be found, fetched, read or run. `code` says which. */
export class ModelError extends Error {
  override readonly name = "ModelError";
  readonly code: ModelErrorCode;

  constructor(code: ModelErrorCode, message: string, options?: { cause?: unknown }) {
    super(message, options);
    this.code = code;
  }
}
