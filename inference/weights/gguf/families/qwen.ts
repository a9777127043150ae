import type { GgufFamily, Keys, Restoration } from "../family.ts";
import { biases, expertsUnder, HEAD_NORMS, LLAMA_LAYER, MODULES, OFFSET_NORM } from "./common.ts";

export const qwen2: GgufFamily = {
  config: () => ({ model_type: "qwen2" }),
  modules: MODULES,
  layerModules: LLAMA_LAYER,
};

export const qwen3: GgufFamily = {
  config: (keys) => ({ model_type: "qwen3", ...biases(keys) }),
  modules: MODULES,
  layerModules: { ...LLAMA_LAYER, ...HEAD_NORMS },
};

export const qwen3moe: GgufFamily = {
  config: (keys) => ({
    model_type: "qwen3_moe",
    intermediate_size: keys.count("expert_feed_forward_length"),
    ...biases(keys),
    num_experts: keys.count("expert_count"),
    num_experts_per_tok: keys.count("expert_used_count"),
    moe_intermediate_size: keys.count("expert_feed_forward_length"),
    norm_topk_prob: true,
  }),
  modules: MODULES,
  layerModules: { ...qwen3.layerModules, ...expertsUnder("mlp.experts"), ffn_gate_inp: "mlp.gate" },
};

/** transformers has the value heads of one key head side by side. llama.cpp deals them out, one to each key head in turn. */
function groupValueHeads(module: string, keys: Keys): Restoration | undefined {
  const [keyHeads, valueHeads] = [keys.count("ssm.group_count"), keys.count("ssm.time_step_rank")];
  const valueSize = keys.count("ssm.inner_size") / valueHeads;
  const group = valueHeads / keyHeads;
  // Only Ollama's converter states whether it has dealt them out.
  if (group === 1 || keys.get("ssm.v_head_reordered") === false) return undefined;
  const places = Array.from({ length: valueHeads }, (_, head) => (head % group) * keyHeads + Math.floor(head / group));
  const rowsFrom = (start: number, size: number): Restoration => ({
    rowOf: (row) =>
      row < start ? row : start + places[Math.floor((row - start) / size)] * size + ((row - start) % size),
  });
  if (module === "ssm_out") return { columnGroups: places };
  if (module === "attn_gate") return rowsFrom(0, valueSize);
  if (["attn_qkv", "ssm_conv1d"].includes(module))
    return rowsFrom(2 * keyHeads * keys.count("ssm.state_size"), valueSize);
  return ["ssm_a", "ssm_dt", "ssm_alpha", "ssm_beta"].includes(module) ? rowsFrom(0, 1) : undefined;
}

export const qwen35: GgufFamily = {
  config(keys) {
    const recurrent = keys.get("attention.recurrent_layers") as boolean[] | undefined;
    return {
      model_type: "qwen3_5_text",
      ...biases(keys),
      layer_types: recurrent?.slice(0, keys.layerCount).map((is) => (is ? "linear_attention" : "full_attention")),
      full_attention_interval: keys.count("full_attention_interval", 4),
      linear_conv_kernel_dim: keys.count("ssm.conv_kernel"),
      linear_key_head_dim: keys.count("ssm.state_size"),
      linear_value_head_dim: keys.count("ssm.inner_size") / keys.count("ssm.time_step_rank"),
      linear_num_key_heads: keys.count("ssm.group_count"),
      linear_num_value_heads: keys.count("ssm.time_step_rank"),
    };
  },
  modules: MODULES,
  layerModules: {
    ...qwen3.layerModules,
    post_attention_norm: "post_attention_layernorm",
    attn_qkv: "linear_attn.in_proj_qkv",
    attn_gate: "linear_attn.in_proj_z",
    ssm_alpha: "linear_attn.in_proj_a",
    ssm_beta: "linear_attn.in_proj_b",
    ssm_conv1d: "linear_attn.conv1d",
    ssm_norm: "linear_attn.norm",
    ssm_out: "linear_attn.out_proj",
    ssm_a: "linear_attn.A_log",
    "ssm_dt.bias": "linear_attn.dt_bias",
  },
  restore(module, keys) {
    if (module.endsWith("_norm")) return module === "ssm_norm" ? undefined : OFFSET_NORM;
    const grouped = groupValueHeads(module, keys);
    return module === "ssm_a" ? { ...grouped, originalOf: (stored) => Math.log(-stored) } : grouped;
  },
};

export const qwen35moe: GgufFamily = {
  ...qwen35,
  config: (keys, rope) => ({
    ...qwen35.config(keys, rope),
    model_type: "qwen3_5_moe_text",
    num_experts: keys.count("expert_count"),
    num_experts_per_tok: keys.count("expert_used_count"),
    moe_intermediate_size: keys.count("expert_feed_forward_length"),
    shared_expert_intermediate_size: keys.tensor(/\.ffn_up_shexp\.weight$/)?.shape[0],
  }),
  layerModules: {
    ...qwen35.layerModules,
    ...expertsUnder("mlp.experts"),
    ffn_gate_inp: "mlp.gate",
    ffn_gate_inp_shexp: "mlp.shared_expert_gate",
    ffn_gate_shexp: "mlp.shared_expert.gate_proj",
    ffn_up_shexp: "mlp.shared_expert.up_proj",
    ffn_down_shexp: "mlp.shared_expert.down_proj",
  },
};
