"""Collects one rollout through chatc's service, and prints it as a row for a trainer.

    chatc serve HuggingFaceTB/SmolLM2-135M-Instruct --keep-tokens
    pip install openai
    python collect.py http://127.0.0.1:8080/v1
"""

import json
import os
import sys

from openai import OpenAI

IGNORED = -100
# These stand for an environment, which would answer each reply with a tool's result or a user's turn.
QUESTIONS = ["Name a colour.", "Name a fruit of that colour.", "Where does it grow?"]


def collect(client):
    messages = []
    row = {"input_ids": [], "labels": [], "logprobs": []}
    for question in QUESTIONS:
        messages.append({"role": "user", "content": question})
        response = client.chat.completions.create(
            model="policy",
            messages=messages,
            max_tokens=24,
            temperature=1,
            logprobs=True,
            # With no top-k, the tokens are drawn from the distribution that the log probabilities describe.
            extra_body={"return_token_ids": True, "top_k": 0},
        )
        choice = response.choices[0]
        messages.append(choice.message)

        prompt, known = response.prompt_token_ids, len(row["input_ids"])
        if prompt[:known] != row["input_ids"]:
            why = getattr(response, "kept_tokens", {}).get("status", "the server runs without --keep-tokens")
            sys.exit(f"The prompt doesn't go on from the last reply's ids: {why}")

        # Only what the model sampled is trained on. That leaves out the end token that closes a cut-off reply.
        given = prompt[known:]
        row["input_ids"] += given + choice.token_ids
        row["labels"] += [IGNORED] * len(given) + choice.token_ids
        row["logprobs"] += [0.0] * len(given) + [token.logprob for token in choice.logprobs.content]
    return row


if __name__ == "__main__":
    url = sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:8080/v1"
    print(json.dumps(collect(OpenAI(base_url=url, api_key=os.environ.get("CHATC_API_KEY", "none")))))
