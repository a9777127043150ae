"""Draws the pictures in test/fixtures/vision/smolvlm and records what transformers replies to them on real weights.

Run with transformers, torch, torchvision and Pillow installed: python scripts/record_smolvlm.py
"""

import json
from pathlib import Path

import torch
from PIL import Image, ImageDraw, ImageFont
from transformers import AutoModelForImageTextToText, AutoProcessor

MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
FOLDER = Path(__file__).resolve().parent.parent / "test/fixtures/vision/smolvlm"
MOST_TOKENS = 12
# Wide pictures have the fewest tiles, so they are the quickest to check.
CHATS = dict(
    wide=(["wide.png"], "What does the sign say?"),
    tiny=(["tiny.png"], "What colours are there?"),
    two=(["wide.png", "tiny.png"], "Describe the second image."),
    text=(["text.png"], "Read the text."),
    shapes=(["shapes.png"], "Which shapes do you see?"),
)


def canvas(width, height, colour):
    picture = Image.new("RGB", (width, height), colour)
    return picture, ImageDraw.Draw(picture)


def draw():
    wide, pen = canvas(900, 200, "navy")
    pen.text((60, 40), "OPEN DAILY", "white", ImageFont.load_default(110))
    tiny, pen = canvas(12, 3, "red")
    pen.rectangle((6, 0, 12, 3), "blue")
    text, pen = canvas(640, 300, "white")
    pen.text((30, 60), "Invoice 4172\nTotal: 89 euros", "black", ImageFont.load_default(64))
    shapes, pen = canvas(500, 240, "white")
    pen.ellipse((30, 40, 190, 200), "red")
    pen.rectangle((290, 40, 450, 200), "green")
    for name, picture in dict(wide=wide, tiny=tiny, text=text, shapes=shapes).items():
        picture.save(FOLDER / f"{name}.png", optimize=True)


def chat_of(model, processor, paths, question):
    parts = [{"type": "image", "path": path} for path in paths] + [{"type": "text", "text": question}]
    messages = [{"role": "user", "content": parts}]
    text = processor.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
    inputs = processor(text=[text], images=[[Image.open(FOLDER / path) for path in paths]], return_tensors="pt")
    ids = inputs["input_ids"][0].tolist()
    reply = model.generate(**inputs, do_sample=False, max_new_tokens=MOST_TOKENS)[0, len(ids):].tolist()
    return dict(messages=messages, ids=ids, reply=reply, text=processor.decode(reply, skip_special_tokens=True))


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    draw()
    processor = AutoProcessor.from_pretrained(MODEL)
    model = AutoModelForImageTextToText.from_pretrained(MODEL, dtype=torch.float32)
    chats = {}
    for title, (paths, question) in CHATS.items():
        chats[title] = chat_of(model, processor, paths, question)
        (FOLDER / "expected.json").write_text(json.dumps(dict(model=MODEL, maxTokens=MOST_TOKENS, chats=chats)) + "\n")
        print(title, repr(chats[title]["text"]), flush=True)
