/** A tensor's name as a text model has it. Multimodal checkpoints nest that model, in several ways. */
export const textModelName = (stored: string): string =>
  stored.replace(/^language_model\.(?=model\.|lm_head\.)|(?<=^model\.)(?:language|text)_model\.(?:model\.)?/, "");

export const EMBEDDING = "model.embed_tokens.weight";
export const HEAD = "lm_head.weight";

/** The name of a tensor of the vision half, without the modules that versions of transformers nest its tower in. */
export function towerName(stored: string): string | undefined {
  const parts =
    /^(?:model\.)?(?:(?:vision_tower\.|vision_model\.|visual\.)+|(?=connector\.|multi_modal_projector\.))(.+)/;
  return parts.exec(stored)?.[1];
}
