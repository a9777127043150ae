// What llama.cpp's converter does to each family, backwards, under its `general.architecture`.
export { gemma3, gemma4 } from "./gemma.ts";
export { lfm2 } from "./lfm2.ts";
export { granite, llama, mistral3, phi3, smollm3 } from "./llama.ts";
export { qwen2, qwen3, qwen3moe, qwen35, qwen35moe } from "./qwen.ts";
