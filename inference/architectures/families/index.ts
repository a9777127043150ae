// Each family, under its `model_type`.

export { gemma3 as gemma3_text } from "./gemma3.ts";
export { gemma4 as gemma4_text, gemma4Unified as gemma4_unified_text } from "./gemma4.ts";
export { granite } from "./granite.ts";
export { granitemoehybrid } from "./granitemoehybrid.ts";
export { lfm2 } from "./lfm2.ts";
export { llama } from "./llama.ts";
export { ministral3 } from "./ministral3.ts";
export { mistral } from "./mistral.ts";
export { phi3 } from "./phi3.ts";
export { qwen2 } from "./qwen2.ts";
export { qwen3 } from "./qwen3.ts";
export { qwen3_5_text } from "./qwen3_5.ts";
export { qwen3_5_moe_text } from "./qwen3_5-moe.ts";
export { qwen3Moe as qwen3_moe } from "./qwen3-moe.ts";
export { qwen3Vl as qwen3_vl_text } from "./qwen3-vl.ts";
export { smollm3 } from "./smollm3.ts";
