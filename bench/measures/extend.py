"""One step of a rollout with `renderers`, which has a hand-written class for each family."""

from functools import cache
from pathlib import Path

from renderers import configs, create_renderer
from transformers import PreTrainedTokenizerFast


@cache
def renderer_for(folder, config):
    tokenizer = PreTrainedTokenizerFast(tokenizer_file=str(Path(folder) / "tokenizer.json"))
    # Without this it declines to go on after a user's turn, where a template would drop the reasoning.
    return create_renderer(tokenizer, getattr(configs, config)(thinking_retention="all"))


def prepare(folder, config, prompt, completion, tools, results):
    renderer = renderer_for(folder, config)

    def extend(number):
        result = results[number % len(results)]
        messages = [{**result, "content": f"{number} {result['content']}"}]
        return renderer.bridge_to_next_turn(prompt, completion, messages, tools=tools).token_ids

    return extend
