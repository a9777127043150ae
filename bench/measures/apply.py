from tokenizers import Tokenizer, models
from transformers import PreTrainedTokenizerFast


def prepare(source, special_tokens, requests):
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=Tokenizer(models.BPE()), chat_template=source, **special_tokens)
    chats = [(request.pop("messages"), request) for request in requests]

    def call(number):
        messages, options = chats[number % len(chats)]
        return tokenizer.apply_chat_template(messages, tokenize=False, **options)

    return call
