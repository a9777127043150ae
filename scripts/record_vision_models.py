"""Makes the tiny random-weight models in test/fixtures/vision and records what PyTorch computes from chats with pictures.

Run with transformers, torch, torchvision and Pillow installed: python scripts/record_vision_models.py [NAME ...]

In expected.json, an image part names its file in `path`, and a picture's features have a row for each image token.
"""

import json
import shutil
import sys
from pathlib import Path

import torch
from PIL import Image, ImageDraw
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import AutoConfig, AutoModelForImageTextToText, AutoProcessor

from record_tiny_models import COMMON, MERGES, SPECIAL, write_json

ROOT = Path(__file__).resolve().parent.parent / "test/fixtures/vision"
WORDS = SPECIAL + sorted(pre_tokenizers.ByteLevel.alphabet()) + ["".join(pair) for pair in MERGES]
FIRST = len(WORDS)
TEMPLATE = (
    "{% for m in messages %}<|turn|>{{ m.role }}\n{% if m.content is string %}{{ m.content }}{% else %}"
    "{% for part in m.content %}{% if part.type == 'image' %}PLACEHOLDER{% elif part.type == 'text' %}{{ part.text }}"
    "{% endif %}{% endfor %}{% endif %}<|end|>\n{% endfor %}{% if add_generation_prompt %}<|turn|>assistant\n{% endif %}"
)
PIXELS = dict(do_convert_rgb=True, do_resize=True, do_rescale=True, do_normalize=True, rescale_factor=1 / 255,
              image_mean=[0.5] * 3, image_std=[0.5] * 3)
SIGLIP = dict(hidden_size=16, intermediate_size=24, num_hidden_layers=2, num_attention_heads=2, patch_size=4)
QWEN_VISION = dict(depth=3, hidden_size=16, intermediate_size=24, num_heads=2, out_hidden_size=32, patch_size=4,
                   num_position_embeddings=25)
QWEN_IDS = dict(vision_start_token_id=FIRST, vision_end_token_id=FIRST + 1, image_token_id=FIRST + 2,
                video_token_id=FIRST + 3)
QWEN_PIXELS = dict(PIXELS, processor_class="Qwen3VLProcessor", patch_size=4, temporal_patch_size=2, merge_size=2,
                   size=dict(shortest_edge=256, longest_edge=1280))
QWEN = dict(
    tokens=["<|vision_start|>", "<|vision_end|>", "<|image_pad|>", "<|video_pad|>"],
    placeholder="<|vision_start|><|image_pad|><|vision_end|>",
    files=dict(preprocessor_config=dict(QWEN_PIXELS, image_processor_type="Qwen2VLImageProcessorFast"),
               video_preprocessor_config=dict(QWEN_PIXELS, video_processor_type="Qwen3VLVideoProcessor")),
)
MROPE = dict(rope_type="default", rope_theta=100.0, mrope_interleaved=True)
MODELS = dict(
    idefics3=dict(
        tokens=["<image>", "<fake_token_around_image>", "<end_of_utterance>", "<global-img>"]
        + [f"<row_{row}_col_{column}>" for row in range(1, 7) for column in range(1, 7)],
        placeholder="<image>",
        config=dict(image_token_id=FIRST, scale_factor=2, pad_token_id=0, tie_word_embeddings=False,
                    vision_config=dict(SIGLIP, image_size=16), text_config=dict(model_type="llama", pad_token_id=0)),
        files=dict(
            preprocessor_config=dict(PIXELS, image_processor_type="Idefics3ImageProcessor", resample=1, do_pad=True,
                                     processor_class="Idefics3Processor", do_image_splitting=True,
                                     size=dict(longest_edge=48), max_image_size=dict(longest_edge=16)),
            processor_config=dict(processor_class="Idefics3Processor", image_seq_len=4)),
    ),
    gemma3=dict(
        tokens=["<start_of_image>", "<end_of_image>", "<image_soft_token>"],
        named=dict(boi_token="<start_of_image>", eoi_token="<end_of_image>", image_token="<image_soft_token>"),
        placeholder="<start_of_image>",
        config=dict(boi_token_index=FIRST, eoi_token_index=FIRST + 1, image_token_index=FIRST + 2, mm_tokens_per_image=9,
                    vision_config=dict(SIGLIP, image_size=24, vision_use_head=False),
                    text_config=dict(head_dim=16, sliding_window=7, sliding_window_pattern=2)),
        files=dict(
            preprocessor_config=dict(PIXELS, image_processor_type="Gemma3ImageProcessor", resample=2, image_seq_length=9,
                                     processor_class="Gemma3Processor", size=dict(height=24, width=24)),
            processor_config=dict(processor_class="Gemma3Processor", image_seq_length=9)),
    ),
    qwen3_vl=dict(QWEN, config=dict(
        QWEN_IDS, tie_word_embeddings=False, vision_config=dict(QWEN_VISION, deepstack_visual_indexes=[0, 1]),
        text_config=dict(num_hidden_layers=3, head_dim=16, rope_parameters=dict(MROPE, mrope_section=[4, 2, 2])))),
    qwen3_5=dict(QWEN, config=dict(
        QWEN_IDS, tie_word_embeddings=False, vision_config=dict(QWEN_VISION, depth=2, deepstack_visual_indexes=[]),
        text_config=dict(num_hidden_layers=3, full_attention_interval=2, head_dim=32, linear_num_key_heads=2,
                         linear_num_value_heads=4, linear_key_head_dim=8, linear_value_head_dim=12,
                         rope_parameters=dict(MROPE, partial_rotary_factor=0.5, mrope_section=[3, 3, 2])))),
)
WIDE, TALL = ({"type": "image", "path": name} for name in ("wide.png", "tall.png"))
CHATS = dict(
    one=[{"role": "user", "content": [WIDE, {"type": "text", "text": "what is there?"}]}],
    two=[{"role": "user", "content": [{"type": "text", "text": "here "}, TALL, {"type": "text", "text": " and"}, WIDE,
                                      {"type": "text", "text": "tell"}]}],
)


def draw(path, width, height):
    picture = Image.new("RGB", (width, height))
    picture.putdata([(x * 255 // width, y * 255 // height, x * y % 256) for y in range(height) for x in range(width)])
    ImageDraw.Draw(picture).ellipse((3, 4, width // 2, height // 2), fill="yellow", outline="black")
    picture.save(path)


def write_text_files(folder, spec, config):
    tokenizer = Tokenizer(models.BPE({token: index for index, token in enumerate(WORDS)}, MERGES))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(SPECIAL + spec["tokens"])
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    named = dict(spec["named"], extra_special_tokens=spec["named"]) if "named" in spec else {}
    settings = dict(named, tokenizer_class="PreTrainedTokenizerFast", eos_token="<|end|>", pad_token="<|pad|>")
    files = dict(spec["files"], config=config, tokenizer_config=settings, generation_config=dict(eos_token_id=2))
    for name, value in files.items():
        write_json(folder / f"{name}.json", value, 2)
    (folder / "chat_template.jinja").write_text(TEMPLATE.replace("PLACEHOLDER", spec["placeholder"]))


def randomize(name, model):
    for key, parameter in model.named_parameters():
        parameter.normal_(1.0 if "norm" in key and not key.endswith("bias") else 0.0, 0.2)
        adds_one = name in ("gemma3", "qwen3_5") and "linear_attn" not in key
        if adds_one and "norm" in key and ("language_model" in key or "mm_soft_emb" in key):
            parameter -= 1
        # Or else the tied embedding decides the reply alone.
        if name == "gemma3" and "post_" in key and "language_model" in key:
            parameter += 3
        # Heads that remember a picture until the end of the prompt.
        if key.endswith("A_log"):
            parameter += parameter.new_tensor([0, -2, -4, -6])


def rounded(tensor):
    return [round(x, 5) for x in tensor.flatten().tolist()]


def picture_of(model, processor, path):
    inputs = processor.image_processor(images=[Image.open(path)], return_tensors="pt")
    grid = inputs.get("image_grid_thw")
    output = model.model.get_image_features(inputs["pixel_values"], *([] if grid is None else [grid]), return_dict=True)
    layers = getattr(output, "deepstack_features", None) or []
    found = dict(embeddings=rounded(output.pooler_output[0]), deepstack=[rounded(layer[0]) for layer in layers])
    return found if grid is None else dict(found, grid=(grid[0, 1:] // processor.image_processor.merge_size).tolist())


def chat_of(folder, model, processor, messages):
    paths = [part["path"] for message in messages for part in message["content"] if "path" in part]
    text = processor.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
    inputs = processor(text=[text], images=[[Image.open(folder / path) for path in paths]], return_tensors="pt",
                       add_special_tokens=False)
    ids = inputs["input_ids"][0].tolist()
    logits = rounded(model(**inputs).logits[0, -1])
    reply = model.generate(**inputs, do_sample=False, max_new_tokens=12)[0, len(ids):].tolist()
    return dict(messages=messages, pictures=paths, ids=ids, logits=logits, reply=reply,
                text=processor.decode(reply, skip_special_tokens=True))


def record(name):
    spec, folder = MODELS[name], ROOT / name
    text = COMMON | dict(vocab_size=FIRST + len(spec["tokens"])) | spec["config"]["text_config"]
    config = dict(spec["config"], model_type=name, eos_token_id=2, text_config=text)
    shutil.rmtree(folder, ignore_errors=True)
    torch.manual_seed(0)
    model = AutoModelForImageTextToText.from_config(AutoConfig.for_model(**json.loads(json.dumps(config))))
    randomize(name, model)
    model.to(torch.bfloat16).save_pretrained(folder)
    write_text_files(folder, spec, config)
    draw(folder / "wide.png", 48, 16)
    draw(folder / "tall.png", 27, 45)

    model = AutoModelForImageTextToText.from_pretrained(folder, dtype=torch.float32, attn_implementation="eager")
    processor = AutoProcessor.from_pretrained(folder)
    write_json(folder / "expected.json", dict(
        pictures={path: picture_of(model, processor, folder / path) for path in ("wide.png", "tall.png")},
        chats={title: chat_of(folder, model, processor, messages) for title, messages in CHATS.items()},
    ))


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    torch.set_num_threads(1)
    for name in sys.argv[1:] or MODELS:
        record(name)
