"""Records test/fixtures/images: drawn pictures, their colours as `load_image` reads them, and what processors make of them.

Run with torch, torchvision, Pillow and transformers installed: python scripts/record_images.py
"""

import hashlib
import json
import random
import struct
import tempfile
import zlib
from pathlib import Path

import numpy as np
import transformers
from PIL import Image, ImageCms, ImageDraw
from tokenizers import Tokenizer, models
from transformers.image_utils import load_image
from transformers.models.qwen2_vl.image_processing_qwen2_vl import smart_resize

ROOT = Path(__file__).parent.parent / "test/fixtures/images"
HALVES = dict(image_mean=[0.5] * 3, image_std=[0.5] * 3)
PICTURES = ["rgb.png", "tiny.png", "wide.png", "tall.png", "turned-6.jpg"]

# The model's type, its image processor's settings, its processor's, and the pictures.
PROCESSORS = {
    "smolvlm": ("idefics3", dict(size=dict(longest_edge=2048), max_image_size=dict(longest_edge=512)), dict(image_seq_len=64),
                ["rgb.png", "large.png"]),
    "idefics3 by default": ("idefics3", {}, {}, ["wide.png"]),
    "idefics3 with small tiles": ("idefics3", dict(size=dict(longest_edge=100), max_image_size=dict(longest_edge=32)),
                                  dict(image_seq_len=4), PICTURES),
    "idefics3 with one tile": ("idefics3", dict(size=dict(longest_edge=32), max_image_size=dict(longest_edge=32)),
                               dict(image_seq_len=4), PICTURES),
    "idefics3 without splitting": ("idefics3", dict(size=dict(longest_edge=90), max_image_size=dict(longest_edge=32),
                                                    do_image_splitting=False), dict(image_seq_len=4), PICTURES),
    "gemma3": ("gemma3", dict(size=dict(height=896, width=896), do_convert_rgb=None), {}, ["rgb.png", "large.png"]),
    "gemma3 by default": ("gemma3", {}, dict(image_seq_length=4), PICTURES),
    "gemma3 without normalizing": ("gemma3", dict(do_normalize=False), {}, ["rgb.png"]),
    "gemma3 without rescaling": ("gemma3", dict(do_rescale=False), {}, ["rgb.png"]),
    "qwen3_vl": ("qwen3_vl", dict(size=dict(shortest_edge=65536, longest_edge=16777216), patch_size=16, **HALVES), {}, PICTURES),
    "qwen3_5 by default": ("qwen3_5", {}, {}, [*PICTURES, "large.png"]),
    "qwen3_vl with few pixels": ("qwen3_vl", dict(min_pixels=256, max_pixels=2048, patch_size=4), {}, PICTURES),
}


def draw(width, height, noise=True):
    rng = random.Random(width * height)
    image = Image.new("RGB", (width, height), "white")
    if noise:
        image.paste(Image.frombytes("RGB", (12, 9), rng.randbytes(324)))
    pen = ImageDraw.Draw(image)
    for shape in [pen.ellipse, pen.rectangle, pen.line] * 2:
        left, top = rng.randrange(width), rng.randrange(height)
        shape([left, top, left + width // 3, top + height // 3], fill=tuple(rng.randbytes(3)))
    pen.text((width // 4, height // 2), "chat 42", fill="black")
    return image


def write_deep_png(name, colour_type, channels):
    """Pillow writes 16 bits only for grey."""
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    rng = np.random.default_rng(channels)
    samples = rng.integers(0, 65536, (9, 12 * channels)) >> rng.integers(0, 10, (9, 12 * channels))
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in samples)
    header = struct.pack(">IIBBBBB", 12, 9, 16, colour_type, 0, 0, 0)
    (ROOT / name).write_bytes(b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b""))


def turned(orientation, order=">"):
    exif = Image.Exif()
    exif.endian = order
    exif[0x10F] = "A camera"
    exif[0x112] = orientation
    return exif.tobytes()


def write_pictures():
    image, small = draw(61, 43), draw(21, 13)
    clear = image.copy()
    clear.putalpha(Image.linear_gradient("L").resize(image.size).point(lambda alpha: max(0, 2 * alpha - 200)))
    inks = Image.merge("CMYK", [*image.split(), Image.linear_gradient("L").resize(image.size)])
    # Red and blue change places in this profile, so a decoder that applies it gives other colours.
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    red, blue = profile.index(b"rXYZ"), profile.index(b"bXYZ")
    profile[red], profile[blue] = profile[blue], profile[red]
    profile[24:36] = struct.pack(">6H", 2025, 1, 1, 0, 0, 0)
    files = {
        "rgb.png": (image, {}),
        "tiny.png": (draw(3, 2), {}),
        "wide.png": (draw(700, 23), {}),
        "tall.png": (draw(80, 333), {}),
        "large.png": (draw(2300, 1300, noise=False).quantize(16), dict(optimize=True)),
        "alpha.png": (clear, {}),
        "keyed.png": (image, dict(transparency=(255, 255, 255))),
        "grey.png": (image.convert("L"), {}),
        "grey-alpha.png": (clear.convert("LA"), {}),
        "one-bit.png": (image.convert("1"), {}),
        "palette.png": (image.quantize(16), {}),
        "palette-alpha.png": (clear.quantize(16), {}),
        "profile.png": (small, dict(icc_profile=bytes(profile))),
        "animated.png": (small, dict(save_all=True, append_images=[small.rotate(180)])),
        "rgb.jpg": (image, {}),
        "full-colour.jpg": (image, dict(subsampling=0)),
        "progressive.jpg": (image, dict(progressive=True)),
        "grey.jpg": (image.convert("L"), {}),
        "cmyk.jpg": (inks, {}),
        "profile.jpg": (small, dict(icc_profile=bytes(profile))),
        "lossy.webp": (image, {}),
        "lossless.webp": (image, dict(lossless=True)),
        "alpha.webp": (clear, dict(exact=True)),
        "profile.webp": (small, dict(icc_profile=bytes(profile))),
        "animated.webp": (small, dict(save_all=True, append_images=[small.rotate(180)])),
        "turned-6.jpg": (image, dict(exif=turned(6))),
        "turned-8.jpg": (small, dict(exif=turned(8, "<"))),
        "turned-6.webp": (small, dict(exif=turned(6))),
        "turned-by-xmp.jpg": (small, dict(xmp=b'<x:xmpmeta><rdf:Description tiff:Orientation="6"/></x:xmpmeta>')),
        "turned-by-xmp.webp": (small, dict(xmp=b"<x:xmpmeta><tiff:Orientation>8</tiff:Orientation></x:xmpmeta>")),
        **{f"turned-{code}.png": (small, dict(exif=turned(code))) for code in range(2, 10)},
    }
    for name, (picture, options) in files.items():
        picture.save(ROOT / name, **options)
    deep = {"deep-grey.png": (0, 1), "deep-rgb.png": (2, 3), "deep-grey-alpha.png": (4, 2), "deep-alpha.png": (6, 4)}
    for name, kind in deep.items():
        write_deep_png(name, *kind)
    return [*files, *deep]


def digest(data):
    return hashlib.sha256(data).hexdigest()[:16]


def processor_of(model_type, image_settings, settings):
    extra = dict(boi_token="<start_of_image>", eoi_token="<end_of_image>", image_token="<image_soft_token>")
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=Tokenizer(models.BPE()),
                                                     extra_special_tokens=extra if model_type == "gemma3" else {})
    kind = dict(idefics3="Idefics3", gemma3="Gemma3").get(model_type, "Qwen2VL")
    with tempfile.TemporaryDirectory() as folder:
        config = dict(image_processor_type=f"{kind}ImageProcessor", **image_settings)
        (Path(folder) / "preprocessor_config.json").write_text(json.dumps(config))
        images = transformers.AutoImageProcessor.from_pretrained(folder)
    if kind == "Qwen2VL":
        return transformers.Qwen3VLProcessor(images, tokenizer, transformers.Qwen3VLVideoProcessor())
    return getattr(transformers, f"{kind}Processor")(images, tokenizer, **settings)


def process(processor, name):
    options = dict(return_row_col_info=True) if isinstance(processor, transformers.Idefics3Processor) else {}
    inputs = processor.image_processor([load_image(str(ROOT / name))], return_tensors="pt", **options)
    values = inputs["pixel_values"][0] if options else inputs["pixel_values"]
    grid = dict(grid=inputs["image_grid_thw"][0, 1:].tolist()) if "image_grid_thw" in inputs else {}
    text = processor.replace_image_token(inputs, 0)
    return dict(shape=list(values.shape), values=digest(values.numpy().tobytes()), text=digest(text.encode()), **grid)


def record_sizes():
    """Rows of a width, a height, SmolVLM's rows and columns of tiles, and Qwen3-VL's of tokens."""
    rng = random.Random(0)
    tiles = processor_of(*PROCESSORS["smolvlm"][:3]).image_processor
    sizes = [(1920, 1080), (4032, 3024), (8000, 6000), (2048, 513), (400, 336), (272, 304), (1, 1), (200, 1), (512, 2048)]
    sizes += [(rng.randint(40, 6000), rng.randint(40, 6000)) for _ in range(40)]
    return [[width, height, *tiles.get_number_of_image_patches(height, width)[1:],
             *(side // 32 for side in smart_resize(height, width, 32, 65536, 16777216))] for width, height in sizes]


def main():
    ROOT.mkdir(exist_ok=True)
    files = {}
    for name in write_pictures():
        image = load_image(str(ROOT / name))
        files[name] = dict(width=image.width, height=image.height, colours=digest(image.tobytes()))
    processors = {}
    for title, (model_type, image_settings, settings, names) in PROCESSORS.items():
        processor = processor_of(model_type, image_settings, settings)
        processors[title] = dict(modelType=model_type, image=image_settings, processor=settings,
                                 pictures={name: process(processor, name) for name in names})
    recorded = dict(files=files, processors=processors, sizes=record_sizes())
    (ROOT / "recorded.json").write_text(json.dumps(recorded, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
