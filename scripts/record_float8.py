"""Records test/fixtures/float8: tiny models with their matrices in FP8, and the logits that transformers gets from those files.

Run with torch, transformers, accelerate and compressed-tensors installed: python scripts/record_float8.py
"""

import json
import shutil
import tempfile
from pathlib import Path

import torch
from record_tiny_models import ROOT as MODELS
from record_tiny_models import class_of, steps_of, write_json
from safetensors.torch import load_file, save_file

ROOT = MODELS.parent / "float8"
LARGEST = 448


def compressed(**weights):
    scheme = dict(targets=["Linear"], weights=dict(num_bits=8, type="float", symmetric=True, dynamic=False, **weights))
    return dict(quant_method="compressed-tensors", format="float-quantized", quantization_status="compressed",
                ignore=["lm_head"], config_groups=dict(group_0=scheme))


def finegrained(block):
    return dict(quant_method="fp8", fmt="e4m3", activation_scheme="dynamic", weight_block_size=block)


# The model, its quantization_config, the rows and columns that share a scale (None for all), and the scales' name.
CASES = {
    "blocks": ("llama", finegrained([8, 16]), (8, 16), "_scale_inv"),
    "blocks-of-experts": ("qwen3-moe", finegrained([4, 8]), (4, 8), "_scale_inv"),
    "channels": ("llama", compressed(strategy="channel"), (1, None), "_scale"),
    "tensors": ("llama", compressed(strategy="tensor"), (None, None), "_scale"),
}


def quantize(weight, block):
    (rows, columns), (height, width) = weight.shape, [size or whole for size, whole in zip(block, weight.shape)]
    blocks = weight.float().reshape(rows // height, height, columns // width, width)
    scales = blocks.abs().amax((1, 3), keepdim=True) / LARGEST
    grid = scales[:, 0, :, 0].contiguous()
    return (blocks / scales).reshape(rows, columns).to(torch.float8_e4m3fn), grid if any(block) else grid.reshape(1)


def record(name, family, quantization, block, suffix):
    tensors = load_file(MODELS / family / "model.safetensors")
    for key in [key for key in tensors if key.endswith("_proj.weight")]:
        tensors[key], tensors[key + suffix] = quantize(tensors[key], block)
    save_file(tensors, ROOT / f"{name}.safetensors", dict(format="pt"))

    folder = Path(tempfile.mkdtemp())
    shutil.copy(ROOT / f"{name}.safetensors", folder / "model.safetensors")
    config = json.loads((MODELS / family / "config.json").read_text()) | dict(quantization_config=quantization)
    write_json(folder / "config.json", config)
    model = class_of(config).from_pretrained(folder, dtype=torch.float32, attn_implementation="eager")
    ids = torch.tensor([json.loads((MODELS / family / "expected.json").read_text())["ids"]])
    return dict(family=family, quantization_config=quantization, steps=steps_of(model, ids, (13,)))


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    ROOT.mkdir(exist_ok=True)
    codes = torch.arange(256, dtype=torch.uint8)
    values = {name: [str(value) for value in codes.view(kind).tolist()]
              for name, kind in dict(e4m3=torch.float8_e4m3fn, e5m2=torch.float8_e5m2).items()}
    write_json(ROOT / "expected.json", dict(values=values, cases={name: record(name, *case) for name, case in CASES.items()}))
