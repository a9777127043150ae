import { decoder } from "../decoder.ts";
import { type Experts, mixExperts, readExperts, route } from "../experts.ts";
import type { Family } from "../family.ts";
import { gatedFeedForward, silu } from "../feed-forward.ts";
import { narrow } from "../wide.ts";
import { type Qwen3_5, qwen3_5_text, qwen3_5Mixer } from "./qwen3_5.ts";

interface Qwen3_5Moe extends Qwen3_5 {
  experts: Experts;
}

/** Qwen3.5 with a mixture of experts in every layer, beside a shared expert that each token weighs by a gate. */
export const qwen3_5_moe_text: Family<Qwen3_5Moe> = {
  defaults: {
    ...qwen3_5_text.defaults,
    hidden_size: 2048,
    num_hidden_layers: 40,
    num_key_value_heads: 2,
    moe_intermediate_size: 512,
    shared_expert_intermediate_size: 512,
    num_experts_per_tok: 8,
    num_experts: 256,
  },
  textModelOf: ["qwen3_5_moe"],

  read: (config) => ({
    ...qwen3_5_text.read(config.with({ intermediate_size: config.count("shared_expert_intermediate_size") })),
    experts: readExperts(config, "num_experts", "num_experts_per_tok", true),
  }),

  readImageUse: qwen3_5_text.readImageUse,

  build: (layers, model) =>
    decoder(layers, {
      mixer: qwen3_5Mixer(layers, model),
      feedForward(input, layer) {
        const { graph } = layers;
        const prefix = `model.layers.${layer}.mlp`;
        const routing = route(layers, input, `${prefix}.gate`, model.experts);
        const mixed = narrow(layers, mixExperts(layers, input, `${prefix}.experts`, model.experts, routing, silu));
        const shared = gatedFeedForward(layers, input, `${prefix}.shared_expert`);
        const gate = layers.linear(input, model.hiddenSize, [[`${prefix}.shared_expert_gate`, 1]], false, "fp32");
        return graph.apply("Add", [mixed, graph.apply("Mul", [shared, graph.apply("Sigmoid", [gate])])]);
      },
    }),
};
