import { ModelError } from "../../workers/model-error.ts";
import type { Job } from "../engine/job.ts";
import type { PromptTokenizer } from "../tokenizer/chat-tokenizer.ts";
import { BadOption } from "./plan.ts";

/** An id that the model lacks would fail the whole step, with everyone else's replies. */
export function checkIds({ prompt, sampling }: Job, tokenizer: PromptTokenizer, vocabularySize: number): void {
  const biased = Object.keys(sampling.logitBias).find((id) => Number(id) >= vocabularySize);
  if (biased)
    throw new BadOption("logitBias", `has the id ${biased}, but the model's ids end at ${vocabularySize - 1}`);
  const unknown = prompt.find((id) => id >= vocabularySize);
  if (unknown === undefined) return;
  throw new ModelError(
    "corrupt",
    `The prompt has the token ${JSON.stringify(tokenizer.vocabulary.tokenOf(unknown))} (${unknown}), which is in the ` +
      `tokenizer but not among the model's ${vocabularySize}`,
  );
}
