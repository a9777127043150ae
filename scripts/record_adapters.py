"""Makes the LoRA adapters in test/fixtures/adapters, for the tiny models, and records what PEFT computes with them.

Run with peft, transformers and torch installed: python scripts/record_adapters.py
"""

import json
import shutil

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from record_tiny_models import ROOT as MODELS
from record_tiny_models import chat_of, class_of, steps_of, write_json

ROOT = MODELS.parent / "adapters"
# Each adapter's base, its options, and how many tokens are added to the vocabulary first. qwen2 ties its embeddings.
ADAPTERS = {
    "plain": ("qwen2", dict(r=5, lora_alpha=7, target_modules="all-linear"), 0),
    "patterns": ("llama", dict(use_rslora=True, bias="all", lora_bias=True, modules_to_save=["norm"],
                               target_modules=["q_proj", "v_proj", "down_proj"],
                               rank_pattern={r"layers\.1\..*v_proj": 3, "proj": 9, "v_proj": 1},
                               alpha_pattern={"^model.layers.0.mlp.down_proj": 0.5}), 0),
    "dora": ("llama", dict(use_dora=True, target_modules=["k_proj", "up_proj", "embed_tokens", "lm_head"]), 0),
    "embedding": ("qwen2", dict(target_modules=["embed_tokens"]), 3),
    "embedding-tied": ("qwen2", dict(target_modules=["embed_tokens"], ensure_weight_tying=True), 0),
    "head": ("qwen2", dict(target_modules=["lm_head"]), 0),
    "saved": ("qwen2", dict(modules_to_save=["embed_tokens"]), 0),
    "saved-tied": ("qwen2", dict(modules_to_save=["embed_tokens"], ensure_weight_tying=True), 0),
    "saved-resized": ("qwen2", dict(modules_to_save=["lm_head"]), 2),
    "tokens": ("qwen2", dict(trainable_token_indices=[265, 9, 264]), 2),
    "tokens-apart": ("qwen2", dict(trainable_token_indices=dict(embed_tokens=[7, 3], lm_head=[4])), 0),
}


def load_base(name, added):
    model = class_of(json.loads((MODELS / name / "config.json").read_text())).from_pretrained(
        MODELS / name, dtype=torch.float32, attn_implementation="eager")
    if added:
        model.resize_token_embeddings(model.config.vocab_size + added, mean_resizing=False)
        model.get_input_embeddings().weight[-added:].normal_(0, 0.2)
    return model


def record(name, base, options, added):
    folder = ROOT / name
    config = LoraConfig(**dict(task_type="CAUSAL_LM", r=2, lora_alpha=3, target_modules=["o_proj"]) | options)
    model = get_peft_model(load_base(base, added), config)
    for parameter in model.parameters():
        if parameter.requires_grad:
            parameter.add_(torch.randn_like(parameter), alpha=0.15)
    # A targeted embedding is saved whole unless told otherwise, which only a changed vocabulary needs.
    model.to(torch.bfloat16).save_pretrained(folder, save_embedding_layers="auto" if added else False)
    (folder / "README.md").unlink()

    model = PeftModel.from_pretrained(load_base(base, added), folder).eval()
    size = model.config.get_text_config().vocab_size
    ids = torch.cat([torch.tensor([[3, 7, 9, size - 1, size - 2]]), torch.randint(size, (1, 8))], dim=1)
    expected = dict(base=base, ids=ids[0].tolist(), steps=steps_of(model, ids, [13]))
    write_json(folder / "expected.json", expected | dict(chat=chat_of(MODELS / base, model)))
    saved = json.loads((folder / "adapter_config.json").read_text())
    write_json(folder / "adapter_config.json", saved | dict(base_model_name_or_path=f"test/fixtures/models/{base}"))


torch.set_num_threads(1)
shutil.rmtree(ROOT, ignore_errors=True)
with torch.no_grad():
    for seed, (name, spec) in enumerate(ADAPTERS.items()):
        torch.manual_seed(seed)
        record(name, *spec)
