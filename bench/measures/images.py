"""The first token of transformers' reply to a chat with a picture. It needs torch, torchvision and Pillow."""

import torch
from transformers import AutoModelForImageTextToText, AutoProcessor
from transformers.utils.logging import disable_progress_bar


def prepare(source, chats):
    disable_progress_bar()
    processor = AutoProcessor.from_pretrained(source)
    model = AutoModelForImageTextToText.from_pretrained(source, dtype=torch.float32)

    def first_token(number):
        # The first chat only warms up, for which one tile is enough.
        inputs = processor.apply_chat_template(
            chats[number], add_generation_prompt=True, tokenize=True, return_dict=True, return_tensors="pt",
            processor_kwargs=dict(do_image_splitting=number > 0))
        return model.generate(**inputs, do_sample=False, max_new_tokens=1)[0, -1].item()

    return first_token
