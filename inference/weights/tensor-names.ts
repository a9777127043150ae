/** A tensor's name as a text model has it. Multimodal checkpoints nest that model, in several ways. */
export const textModelName = (stored: string): string =>
  stored.replace(/^language_model\.(?=model\.|lm_head\.)|(?<=^model\.)(?:language|text)_model\.(?:model\.)?/, "");

export const EMBEDDING = "model.embed_tokens.weight";
export const HEAD = "lm_head.weight";
