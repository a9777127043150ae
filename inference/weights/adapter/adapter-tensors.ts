import { EMBEDDING, HEAD, textModelName, towerName } from "../tensor-names.ts";
import type { Adapter } from "./lora-config.ts";

/** What a tensor of the adapter is to the base's tensor that it changes. */
export type Role =
  /** Takes its place, also in a module that is tied to it. */
  | "original"
  /** Takes its place in this module alone. */
  | "copy"
  | "a"
  | "b"
  | "embeddingA"
  | "embeddingB"
  | "magnitudes"
  | "trainedRows"
  | "addedBias";

/** The adapter's tensors that change one of the base's, by name. `module` is the name that PEFT's patterns see. */
export type Change = { module: string } & Partial<Record<Role, string>>;

/** How the name of each kind of tensor ends. */
const ENDINGS = Object.entries<Role>({
  ".lora_A.weight": "a",
  ".lora_B.weight": "b",
  ".lora_B.bias": "addedBias",
  ".lora_embedding_A": "embeddingA",
  ".lora_embedding_B": "embeddingB",
  ".lora_magnitude_vector": "magnitudes",
  ".lora_magnitude_vector.weight": "magnitudes",
  ".trainable_tokens_delta": "trainedRows",
});
const WRAPPERS = /\.(?:base_layer|original_module|modules_to_save|token_adapter)(?=\.)/g;
const WRAPPED_ORIGINAL = /\.(?:base_layer|original_module)\./;
/** The parts of a multimodal model that text doesn't pass through. */
const MEDIA = /^(?:model\.)?(?:embed_)?(?:vision|visual|audio|multi_modal|connector)/;

/** The halves of a multimodal model are converted apart. */
export type Half = "text" | "vision";

/** The tensors in PEFT's file, sorted by the base's tensors that they change. */
export function changesIn(names: string[], lora: Adapter["lora"], half: Half = "text"): Map<string, Change> {
  const changes = new Map<string, Change>();
  for (const stored of names) {
    const name = stored.replace(/^base_model\.model\./, "").replace(WRAPPERS, "");
    const [ending, part] = ENDINGS.find(([end]) => name.endsWith(end)) ?? [];
    const module = name.slice(0, name.lastIndexOf(ending ?? "."));
    const isCopy = !WRAPPED_ORIGINAL.test(stored) && lora.savedModules.some((end) => module.endsWith(end));
    const changed = part ? `${module}.${part === "addedBias" ? "bias" : "weight"}` : name;
    const target = half === "vision" ? towerName(changed) : MEDIA.test(changed) ? undefined : textModelName(changed);
    if (!target) continue;
    changes.set(target, { module, ...changes.get(target), [part ?? (isCopy ? "copy" : "original")]: stored });
  }
  return changes;
}

/** Set if the adapter brings a whole embedding or output layer, as one must that was trained with added tokens. */
export function vocabularySizeOf(tensors: Map<string, { shape: number[] }>, lora: Adapter["lora"]): number | undefined {
  const changes = changesIn([...tensors.keys()], lora);
  const whole = [EMBEDDING, HEAD].map((name) => changes.get(name)?.copy ?? changes.get(name)?.original).find(Boolean);
  return whole === undefined ? undefined : tensors.get(whole)?.shape[0];
}
