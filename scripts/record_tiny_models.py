"""Makes the tiny random-weight models in test/fixtures/models and records what PyTorch computes from them.

Run with transformers and torch installed: python scripts/record_tiny_models.py [NAME ...]

Each model is described by scripts/tiny_models/NAME.py, which sets CONFIG and may set any other name in DEFAULTS.
"""

import json
import runpy
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForImageTextToText, AutoTokenizer

SPECS = Path(__file__).resolve().parent / "tiny_models"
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
DEFAULTS = dict(
    # Keys of config.json, over COMMON; with a text_config, COMMON goes there. It is written as it stands, so older
    # spellings and the class's defaults are covered. A key set to ... is left out.
    CONFIG=None,
    # Other configs for the same weights: what each shows, and its keys over CONFIG's.
    VARIATIONS={},
    SEED=0,
    DTYPE="bfloat16",
    SHARD_SIZE="1GB",
    # Called with the model before it is saved, for weights that need other values than random ones.
    adjust=lambda model: None,
    # Called with the folder after it is saved, to store the weights otherwise than transformers would.
    rewrite=lambda folder: None,
)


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


def merged(config, changes):
    result = {key: value for key, value in (config | changes).items() if value is not ...}
    if "text_config" in changes:
        result["text_config"] = merged(config["text_config"], changes["text_config"])
    return result


def class_of(config):
    return AutoModelForImageTextToText if "text_config" in config else AutoModelForCausalLM


def load(folder, config):
    write_json(folder / "config.json", config, 2)
    return class_of(config).from_pretrained(folder, dtype=torch.float32, attn_implementation="eager")


def steps_of(model, ids, lengths):
    """The logits that follow the first `length` ids. Each is a run of its own, since longrope looks at the length."""
    return [dict(length=n, logits=[round(x, 5) for x in model(ids[:, :n]).logits[0, -1].tolist()]) for n in lengths]


def chat_of(folder, model):
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    text = AutoTokenizer.from_pretrained(folder).apply_chat_template(CHAT, add_generation_prompt=True, tokenize=False)
    prompt = tokenizer.encode(text, add_special_tokens=False).ids
    reply = model.generate(torch.tensor([prompt]), do_sample=False, max_new_tokens=24)[0, len(prompt):].tolist()
    return dict(messages=CHAT, prompt=prompt, reply=reply, text=tokenizer.decode(reply))


def make(name, folder, changes={}):
    """Saves a model, with `changes` over its config, and gives its spec and config."""
    spec = SimpleNamespace(**DEFAULTS | runpy.run_path(str(SPECS / f"{name}.py")))
    config = merged(dict(text_config=COMMON) if "text_config" in spec.CONFIG else COMMON, spec.CONFIG)
    config = merged(config, dict(text_config=changes) if "text_config" in config else changes)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)

    torch.manual_seed(spec.SEED)
    model = class_of(config).from_config(AutoConfig.for_model(**json.loads(json.dumps(config))))
    for key, parameter in model.named_parameters():
        # Larger than the usual start, with biases and norms off their defaults, so that a mistake shows.
        parameter.normal_(1.0 if "norm" in key else 0.0, 0.2)
    spec.adjust(model)
    model.to(getattr(torch, spec.DTYPE)).save_pretrained(folder, max_shard_size=spec.SHARD_SIZE)
    write_text_files(folder, config)
    return spec, config


def record(name):
    folder = ROOT / name
    spec, config = make(name, folder)
    spec.rewrite(folder)
    model = load(folder, config)
    ids = torch.randint(COMMON["vocab_size"], (1, 300))
    expected = dict(ids=ids[0].tolist(), steps=steps_of(model, ids, (12, 13, 299, 300)), chat=chat_of(folder, model))
    for title, changes in spec.VARIATIONS.items():
        varied = merged(config, changes)
        steps = steps_of(load(folder, varied), ids, (13, 300))
        expected.setdefault("variations", {})[title] = dict(config=varied, steps=steps)
    write_json(folder / "config.json", config, 2)
    write_json(folder / "expected.json", expected)


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    torch.set_num_threads(1)
    for name in sys.argv[1:] or sorted(path.stem for path in SPECS.glob("*.py")):
        record(name)
