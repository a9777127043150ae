// With --reasoning-parser, vLLM starts a grammar only after the reasoning's closer, in the prompt or in the reply. A
// grammar of the whole reply would then start in the wrong place, or never. So the reasoning is asked for with no
// grammar, and the rest in a second request, whose prompt ends with the closer.
import type { Job, JobEvent, Picked, SplitConstraint } from "../engine/job.ts";

import type { Vocabulary } from "../tokenizer/vocabulary.ts";

type Ask = (job: Job) => AsyncIterable<JobEvent>;

/** No model starts its reasoning with this. */
const PROBE = "~";

/** Asks for one token inside reasoning, under a grammar that allows only one text. */
export async function holdsGrammarsBack(
  ask: Ask,
  job: Job,
  { opening }: SplitConstraint,
  vocabulary: Vocabulary,
): Promise<boolean> {
  const format = { type: "grammar", grammar: `root ::= "${PROBE}"` } as const;
  const constraint = { tag: { type: "structural_tag", format } as const };
  const prompt = [job.prompt[0], ...opening];
  const sampling = { ...job.sampling, temperature: 0, logitBias: {} };
  for await (const event of ask({ ...job, prompt, sampling, constraint, limit: 1, minNewTokens: undefined }))
    if ("token" in event) return vocabulary.decode([event.token], false).trim() !== PROBE;
  return true;
}

/** A token of ours, which had no rival. */
function forced(token: number, { topLogprobs }: Job): Picked {
  return topLogprobs === undefined ? { token } : { token, logprobs: { logprob: 0, top: [] } };
}

/** Gives the reasoning's tokens, with its closer, or none if the model starts with its answer. */
async function* reasoning(
  ask: Ask,
  job: Job,
  split: SplitConstraint,
  vocabulary: Vocabulary,
): AsyncGenerator<JobEvent> {
  const { opener, closers, closing, mayReason } = split;
  const longest = Math.max(...closers.map((closer) => Buffer.byteLength(closer)));
  const tokens: number[] = [];
  const held: JobEvent[] = [];
  let isInside = !opener;
  for await (const event of mayReason ? ask({ ...job, constraint: undefined }) : []) {
    if (!("token" in event)) {
      yield event;
      continue;
    }
    if (job.endTokens.includes(event.token)) break;
    tokens.push(event.token);
    held.push(event);
    if (!isInside) {
      const start = vocabulary.decode(tokens, false).trimStart();
      isInside = start.startsWith(opener);
      if (!isInside && !opener.startsWith(start)) return;
    }
    if (isInside) yield* held.splice(0);
    const end = vocabulary.decode(tokens.slice(-longest), false);
    if (closers.some((closer) => end.includes(closer))) return;
  }
  // The whole reply's grammar would not have let it end here.
  if (isInside) yield* closing.map((token) => forced(token, job));
}

export async function* constrainedAfterReasoning(
  ask: Ask,
  job: Job,
  split: SplitConstraint,
  vocabulary: Vocabulary,
): AsyncGenerator<JobEvent> {
  const thought: number[] = [];
  for await (const event of reasoning(ask, job, split, vocabulary)) {
    yield event;

    if ("token" in event && thought.push(event.token) >= job.limit) return;
  }
  const empty = [...split.opening, ...split.closing];
  // The answer is drawn after the empty reasoning, so exact ids must have it.
  for (const token of job.needsExactIds && !thought.length ? empty : []) {
    yield { ...forced(token, job), onlyFor: "model" };
    if (thought.push(token) >= job.limit) return;
  }
  const rest = {
    ...job,
    prompt: [...job.prompt, ...(thought.length ? thought : empty)],
    limit: job.limit - thought.length,
    minNewTokens: Math.max((job.minNewTokens ?? 0) - thought.length, 0),
    constraint: { tag: split.rest },
  };
  // The second request's count would take in what the first has just computed.
  for await (const event of ask(rest)) if ("token" in event || !split.mayReason) yield event;
}
