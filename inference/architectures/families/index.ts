// Each family, under its `model_type`.

export { granite } from "./granite.ts";
export { granitemoehybrid } from "./granitemoehybrid.ts";
export { llama } from "./llama.ts";
export { ministral3 } from "./ministral3.ts";
export { mistral } from "./mistral.ts";
export { phi3 } from "./phi3.ts";
export { qwen2 } from "./qwen2.ts";
export { qwen3 } from "./qwen3.ts";
export { smollm3 } from "./smollm3.ts";
