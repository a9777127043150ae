"""Makes the tiny random-weight models in test/fixtures/models and records what PyTorch computes from them.

Run with transformers and torch installed: python scripts/record_tiny_models.py
"""

import json
import shutil
from pathlib import Path

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

ROOT = Path(__file__).resolve().parent.parent / "test/fixtures/models"
SPECIAL = ["<|pad|>", "<|turn|>", "<|end|>"]
MERGES = [("h", "e"), ("l", "l"), ("Ġ", "t"), ("e", "r"), ("i", "s")]
TEMPLATE = (
    "{% for m in messages %}<|turn|>{{ m.role }}\n{{ m.content }}<|end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|turn|>assistant\n{% endif %}"
)
CHAT = [{"role": "user", "content": "hello there"}]
COMMON = dict(
    vocab_size=256 + len(SPECIAL) + len(MERGES), hidden_size=32, intermediate_size=48, num_hidden_layers=2,
    num_attention_heads=2, num_key_value_heads=1, max_position_embeddings=512, eos_token_id=2, bos_token_id=1,
)
LLAMA3 = dict(rope_type="llama3", factor=8.0, low_freq_factor=1.0, high_freq_factor=4.0,
              original_max_position_embeddings=64)

# Each config is written as it stands here, so both spellings of the rope options and the defaults are covered.
MODELS = {
    "llama": (torch.bfloat16, dict(model_type="llama", rope_theta=5000.0, rope_scaling=LLAMA3,
                                   attention_bias=True, mlp_bias=True)),
    "smollm2": (torch.float32, dict(model_type="llama", tie_word_embeddings=True, rms_norm_eps=1e-5,
                                    rope_theta=100000, rope_scaling=None, rope_interleaved=False)),
    "mistral": (torch.float16, dict(model_type="mistral", sliding_window=7,
                                    rope_scaling=dict(type="linear", factor=2.0))),
    "qwen2": (torch.bfloat16, dict(model_type="qwen2", tie_word_embeddings=True, use_sliding_window=True,
                                   sliding_window=5, max_window_layers=1, rope_theta=1e6)),
    "qwen3": (torch.bfloat16, dict(model_type="qwen3", head_dim=32, num_attention_heads=4, num_key_value_heads=2,
                                   sliding_window=5, rope_parameters=dict(LLAMA3, rope_theta=20000.0))),
}
SHARDED = {"mistral"}


def write_json(path, value, indent=None):
    path.write_text(json.dumps(value, ensure_ascii=False, indent=indent) + "\n", encoding="utf8")


def write_text_files(folder, config):
    tokens = SPECIAL + sorted(pre_tokenizers.ByteLevel.alphabet()) + ["".join(pair) for pair in MERGES]
    tokenizer = Tokenizer(models.BPE({token: index for index, token in enumerate(tokens)}, MERGES))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(SPECIAL)
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    write_json(folder / "tokenizer_config.json",
               dict(tokenizer_class="PreTrainedTokenizerFast", eos_token="<|end|>", chat_template=TEMPLATE), 2)
    write_json(folder / "config.json", config, 2)
    write_json(folder / "generation_config.json", dict(eos_token_id=2), 2)


def record(folder, model):
    ids = torch.randint(COMMON["vocab_size"], (1, 300))
    logits = model(ids).logits[0]
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    text = AutoTokenizer.from_pretrained(folder).apply_chat_template(CHAT, add_generation_prompt=True, tokenize=False)
    prompt = tokenizer.encode(text, add_special_tokens=False).ids
    reply = model.generate(torch.tensor([prompt]), do_sample=False, max_new_tokens=24)[0, len(prompt):].tolist()
    write_json(folder / "expected.json", dict(
        ids=ids[0].tolist(),
        # The logits that follow the first `length` ids.
        steps=[dict(length=n, logits=[round(x, 5) for x in logits[n - 1].tolist()]) for n in (12, 13, 299, 300)],
        chat=dict(messages=CHAT, prompt=prompt, reply=reply, text=tokenizer.decode(reply)),
    ))


def fresh_folder(name):
    shutil.rmtree(ROOT / name, ignore_errors=True)
    (ROOT / name).mkdir(parents=True)
    return ROOT / name


torch.set_grad_enabled(False)
for seed, (name, (dtype, options)) in enumerate(MODELS.items()):
    torch.manual_seed(seed)
    folder, config = fresh_folder(name), COMMON | options
    model = AutoModelForCausalLM.from_config(AutoConfig.for_model(**json.loads(json.dumps(config))))
    for key, parameter in model.named_parameters():
        # Larger than the usual start, with biases and norms off their defaults, so that a mistake shows.
        parameter.normal_(1.0 if "norm" in key else 0.0, 0.2)
    model.to(dtype).save_pretrained(folder, max_shard_size="30KB" if name in SHARDED else "1GB")
    write_text_files(folder, config)
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32, attn_implementation="eager")
    record(folder, model)
