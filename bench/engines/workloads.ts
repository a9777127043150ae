// What the engines are timed on. Each gives one figure for each engine: its median over turns that are interleaved.
import { readFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import type { ChatTokenizer } from "../../inference/index.ts";
import { median } from "../figures.ts";
import type { Prompt, Spoken } from "./protocol.ts";
import type { Rival } from "./rival.ts";

export const DECODED_TOKENS = 32;
export const CLIENT_TOKENS = 64;
/** An engine's threads spin for a moment after its turn. */
const PAUSE_MS = 100;
const PASSAGE = readFileSync(new URL("../measures/generation/passage.txt", import.meta.url), "utf8");

export class Workloads {
  readonly #tokenizer: ChatTokenizer;
  readonly #rivals: Rival[];
  readonly #rounds: number;
  #prompts = 0;

  constructor(tokenizer: ChatTokenizer, rivals: Rival[], rounds: number) {
    this.#tokenizer = tokenizer;
    this.#rivals = rivals;
    this.#rounds = rounds;
  }

  /** A chat of about `length` tokens, whose text starts unlike any other's. */
  promptOf(length: number): Prompt {
    const opening = `${++this.#prompts}. `;
    const filler = PASSAGE.repeat(Math.ceil((8 * length) / PASSAGE.length));
    const asking = (characters: number): Prompt =>
      this.#chat([
        { role: "user", content: `${opening}${filler.slice(0, characters)}\nWrite a long story about sailors.` },
      ]);
    let [low, high] = [0, filler.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (asking(middle).ids.length < length) low = middle + 1;
      else high = middle;
    }
    return asking(low);
  }

  followUp({ messages }: Prompt, reply: string): Prompt {
    const question = { role: "user", content: "Thank you. What happens next?" };
    return this.#chat([...messages, { role: "assistant", content: reply }, question]);
  }

  /** Milliseconds for each token after the first. An engine with a cache computes the prompt only once. */
  decoding(length: number, slowRounds = this.#rounds): Promise<number[]> {
    const order = { prompts: [this.promptOf(length)], tokens: DECODED_TOKENS };
    return this.#race(async (rival, round) => {
      if (rival.name === "transformers.js" && round >= slowRounds) return undefined;
      const [{ first, total, tokens }] = await rival.ask(order);
      return (total - first) / (tokens - 1);
    });
  }

  /** Milliseconds to the first token of a new prompt. */
  prefill(length: number, rounds: number): Promise<number[]> {
    const prompts = Array.from({ length: rounds }, () => this.promptOf(length));
    return this.#race(
      async (rival, round) => (await rival.ask({ prompts: [prompts[round]], tokens: 1 }))[0].first,
      rounds,
    );
  }

  /** Tokens a second when that many clients each ask a new short question at once, from the call to the last token. */
  clients(count: number, rounds: number): Promise<number[]> {
    const orders = Array.from({ length: rounds }, () => Array.from({ length: count }, () => this.promptOf(0)));
    return this.#race(async (rival, round) => {
      const replies = await rival.ask({ prompts: orders[round], tokens: CLIENT_TOKENS });
      const tokens = replies.reduce((sum, reply) => sum + reply.tokens, 0);
      return (1000 * tokens) / Math.max(...replies.map(({ total }) => total));
    }, rounds);
  }

  /** Three chats take a first turn, one after another, then a second. How many times sooner its first token comes. */
  secondTurns(length: number): Promise<number[]> {
    const chats = [0, 1, 2].map(() => this.promptOf(length));
    return this.#race(async (rival) => {
      const answer = async (prompt: Prompt): Promise<Spoken> =>
        (await rival.ask({ prompts: [prompt], tokens: DECODED_TOKENS }))[0];
      const firsts: Spoken[] = [];
      const gains: number[] = [];
      for (const chat of chats) firsts.push(await answer(chat));
      for (const [index, { text, first }] of firsts.entries()) {
        gains.push(first / (await answer(this.followUp(chats[index], text))).first);
      }
      return median(gains);
    }, 1);
  }

  #chat(messages: Prompt["messages"]): Prompt {
    return { messages, ids: this.#tokenizer.encode({ messages, add_generation_prompt: true }).ids };
  }

  async #race(
    turn: (rival: Rival, round: number) => Promise<number | undefined>,
    rounds = this.#rounds,
  ): Promise<number[]> {
    const figures = this.#rivals.map((): number[] => []);
    for (let round = 0; round < rounds; round++) {
      for (const [index, rival] of this.#rivals.entries()) {
        await setTimeout(PAUSE_MS);
        const figure = await turn(rival, round);
        if (figure !== undefined) figures[index].push(figure);
      }
    }
    return figures.map(median);
  }
}
