import { ModelError } from "../../workers/model-error.ts";

/** A model's JSON settings, with getters that name the key when its value is wrong. */
export class Config {
  readonly values: Readonly<Record<string, unknown>>;
  readonly #label: string;

  /** A key set to null hides its default, as in transformers. */
  constructor(values: unknown, label: string) {
    if (typeof values !== "object" || values === null || Array.isArray(values)) {
      throw new ModelError("corrupt", `${label} must be a JSON object`);
    }
    this.values = values as Record<string, unknown>;
    this.#label = label;
  }

  withDefaults(defaults: object): Config {
    return new Config({ ...defaults, ...this.values }, this.#label);
  }

  with(overrides: object): Config {
    return new Config({ ...this.values, ...overrides }, this.#label);
  }

  get(key: string): unknown {
    const value = this.values[key];
    // A file with Python's `Infinity` in it, as hybrid models have, is read with its whole floats boxed.
    return value instanceof Number ? Number(value) : (value ?? undefined);
  }

  has(key: string): boolean {
    return this.get(key) !== undefined;
  }

  section(key: string): Config {
    return new Config(this.get(key) ?? {}, `${key} in ${this.#label}`);
  }

  number(key: string, fallback?: number): number {
    const value = this.get(key) ?? fallback;
    if (typeof value !== "number" || !Number.isFinite(value)) throw this.invalid(key, "a number");
    return value;
  }

  numbers(key: string, length: number): number[] {
    const list = this.get(key);
    const values = Array.isArray(list) ? list.map((value) => (value instanceof Number ? Number(value) : value)) : [];
    if (values.length !== length || !values.every(Number.isFinite))
      throw this.invalid(key, `a list of ${length} numbers`);
    return values;
  }

  positive(key: string, fallback?: number): number {
    const value = this.get(key) ?? fallback;
    if (typeof value !== "number" || !(value > 0 && Number.isFinite(value)))
      throw this.invalid(key, "a positive number");
    return value;
  }

  count(key: string, fallback?: number): number {
    const value = this.positive(key, fallback);
    if (!Number.isSafeInteger(value)) throw this.invalid(key, "a whole number");
    return value;
  }

  optionalCount(key: string): number | undefined {
    return this.has(key) ? this.count(key) : undefined;
  }

  invalid(key: string, expected: string): ModelError {
    const value = this.get(key);
    const shown = typeof value === "number" ? value : (JSON.stringify(value) ?? "missing");
    return new ModelError("corrupt", `${this.#label}: ${key} must be ${expected}, not ${shown}`);
  }

  unsupported(key: string, supported: string): ModelError {
    return new ModelError(
      "unsupported",
      `${this.#label}: ${key} ${JSON.stringify(this.get(key)) ?? "(missing)"} is not supported from safetensors ` +
        `(chatc implements ${supported}). Use an ONNX export of this model.`,
    );
  }
}
