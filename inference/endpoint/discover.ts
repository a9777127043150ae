// Which server is at a URL, which of its models is meant, and whether that one reads ids as the tokenizer does.
import { ModelError } from "../../workers/model-error.ts";
import type { Vocabulary } from "../tokenizer/vocabulary.ts";
import type { Client } from "./client.ts";
import type { Dialect, ModelCard, Served } from "./dialect.ts";
import { llamaServer } from "./llama-server.ts";
import { sglang } from "./sglang.ts";
import { vllm } from "./vllm.ts";

/** By what each server writes in `owned_by`. */
const DIALECTS = new Map<string | undefined, Dialect>([
  ["llamacpp", llamaServer],
  ["sglang", sglang],
  ["vllm", vllm],
]);
const LISTING_TIMEOUT_MS = 30_000;
/** A llama-server that routes to several models loads one when it is first asked about it. */
const LOADING_TIMEOUT_MS = 600_000;
const SAMPLED_WORDS = 16;

export interface Wanted {
  /** The server's name for the model. */
  model?: string;
  /** Where the tokenizer is from, which is often that name too. */
  source: string;
  vocabulary: Vocabulary;
}

export interface Discovery extends Served {
  dialect: Dialect;
  contextLength: number | undefined;
}

function chooseCard(client: Client, cards: ModelCard[], { model, source }: Wanted): ModelCard {
  const name = model ?? source;
  const named = cards.find(({ id, aliases }) => id === name || aliases?.includes(name));
  const card = named ?? (model === undefined && cards.length === 1 ? cards[0] : undefined);
  if (card) return card;
  const served = cards.map(({ id }) => id).join(", ") || "none";
  throw client.error("not-found", `has no model ${name}. Choose among its models with endpointModel: ${served}`);
}

/** Plain words from all over the vocabulary, which every server spells alike but for spaces. */
function sampleWords(vocabulary: Vocabulary): number[] {
  const words = [...Array(vocabulary.size).keys()].filter((id) =>
    /^[Ġ▁]?[A-Za-z]+$/.test(vocabulary.tokenOf(id) ?? ""),
  );
  const stride = Math.ceil(words.length / SAMPLED_WORDS);
  return words.filter((_, index) => (words.length - 1 - index) % stride === 0);
}

async function sharesVocabulary(served: Served, { textField }: Dialect, signal: AbortSignal): Promise<boolean> {
  const { client, card, vocabulary } = served;
  const tokens = sampleWords(vocabulary);
  if (Math.max(...tokens) >= (card.meta?.n_vocab ?? Number.POSITIVE_INFINITY)) return false;
  try {
    const text = (await client.json<Record<string, unknown>>("detokenize", { model: card.id, tokens }, signal))[
      textField
    ];
    return typeof text !== "string" || text.replace(/\s/g, "") === vocabulary.decode(tokens, false).replace(/\s/g, "");
  } catch (error) {
    // A gateway may hide the route, and a server may run without a tokenizer.
    if (error instanceof ModelError) return true;
    throw error;
  }
}

export async function discover(client: Client, wanted: Wanted): Promise<Discovery> {
  const listing = AbortSignal.timeout(LISTING_TIMEOUT_MS);
  const { data: cards } = await client.json<{ data?: ModelCard[] }>("v1/models", undefined, listing);
  if (!Array.isArray(cards)) throw client.error("unsupported", "lists no models at /v1/models");
  const card = chooseCard(client, cards, wanted);
  const dialect = DIALECTS.get(card.owned_by);
  if (!dialect) {
    throw client.error("unsupported", `is not vLLM, SGLang or llama-server: its model is owned_by ${card.owned_by}`);
  }
  const window = card.max_model_len ?? cards.find(({ id }) => id === card.parent)?.max_model_len;
  const served = { client, card: { ...card, max_model_len: window }, vocabulary: wanted.vocabulary };
  const loading = AbortSignal.timeout(LOADING_TIMEOUT_MS);
  const contextLength = window ?? (await dialect.contextLength?.(served, loading));
  if (!(await sharesVocabulary(served, dialect, loading))) {
    throw client.error("unsupported", `serves ${card.id}, whose vocabulary is not that of ${wanted.source}`);
  }
  return { ...served, dialect, contextLength };
}
