import { basename } from "node:path";
import sharp from "sharp";
import { duration, median, times } from "../figures.ts";
import type { Measure } from "../measure.ts";
import { pythonContender } from "../python.ts";
import type { Contender } from "../race.ts";
import { weightsOf } from "./generation/models.ts";

const MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct";
const [WIDTH, HEIGHT] = [1200, 300];
/** A turn takes seconds. */
const MOST_ROUNDS = 2;
const WORKS = ["A new picture", "A second question about it"];
const TITLE = "Images";
const METHOD =
  `The time from a chat with a PNG of ${WIDTH} × ${HEIGHT} pixels, which makes five unlike tiles, to the first token ` +
  `of ${basename(MODEL)} in fp32 on the CPU. Both libraries have answered about another picture before, and both ` +
  "must pick the same tokens. transformers' `generate` is given the whole chat each time, and so encodes the picture " +
  "again for the second question.";

type Chat = { role: string; content: { type: string; [key: string]: unknown }[] }[];

const saying = (role: string, text: string): Chat[0] => ({ role, content: [{ type: "text", text }] });

/** One chat for each of WORKS, about a picture that the number picks. The first, to warm up with, is blank. */
async function chatsAbout(number: number): Promise<Chat[]> {
  const pixels = Uint8Array.from({ length: WIDTH * HEIGHT * 3 }, (_, at) => {
    if (number === 0) return 0;
    const [x, y, colour] = [Math.floor(at / 3) % WIDTH, Math.floor(at / 3 / WIDTH), at % 3];
    return Math.hypot(x - 200 - 90 * number, y - 150) < 100 ? 255 * Number(colour === 0) : (x + colour * y) / 8;
  });
  const png = await sharp(pixels, { raw: { width: WIDTH, height: HEIGHT, channels: 3 } })
    .png()
    .toBuffer();
  const question = saying("user", "What is in this picture?");
  question.content.unshift({ type: "image", image: `data:image/png;base64,${png.toString("base64")}` });
  return [[question], [question, saying("assistant", "A circle."), saying("user", "What colour is it?")]];
}

export const measure: Measure = async ({ rounds, python }) => {
  const missing = await weightsOf(MODEL, "fp32").catch((error: Error) => error);
  if (missing instanceof Error) {
    return { title: TITLE, method: METHOD, table: [["No model"]], findings: [`Not measured: ${missing.message}.`] };
  }
  const pictures = Array.from({ length: 1 + Math.min(rounds, MOST_ROUNDS) }, (_, number) => chatsAbout(number));
  const chats = (await Promise.all(pictures)).flat();
  const { loadModel }: typeof import("../../inference/index.ts") = await import(
    new URL("../../dist/inference.js", import.meta.url).href
  );
  const model = await loadModel(MODEL, { device: "cpu", dtype: "fp32" });
  const ours: Contender = {
    name: "chatc",
    async run(number) {
      const start = performance.now();
      const { logprobs } = await model.generate(
        { messages: chats[number] },
        { maxNewTokens: 1, temperature: 0, logprobs: true },
      );
      return { milliseconds: performance.now() - start, output: logprobs?.content[0].id };
    },
  };
  const theirs = { ...pythonContender("images", { source: MODEL, chats }), name: "transformers" };
  const contenders = python ? [ours, theirs] : [ours];
  const turns = WORKS.map(() => contenders.map((): number[] => []));
  try {
    for (const { run } of contenders) await run(0, 1);
    for (let number = WORKS.length; number < chats.length; number++) {
      const tokens = new Set<unknown>();
      for (const [index, { run }] of contenders.entries()) {
        const { milliseconds, output } = await run(number, 1);
        turns[number % WORKS.length][index].push(milliseconds);
        tokens.add(output);
      }
      if (tokens.size > 1) throw new Error("chatc and transformers give different outputs");
    }
  } finally {
    await model.dispose();
  }
  const medians = turns.map((work) => work.map(median));
  const [first, second] = medians.map(([chatc, peer]) => times(peer / chatc));
  return {
    title: TITLE,
    method: METHOD,
    table: [
      ["First token", ...contenders.map(({ name }) => name)],
      ...WORKS.map((work, index) => [work, ...medians[index].map(duration)]),
    ],
    findings: [
      ...(python
        ? [`chatc starts at ${first} transformers' speed on a new picture, and ${second} on a second question.`]
        : []),
      `Its second reply starts ${times(medians[0][0] / medians[1][0])} sooner than its first.`,
    ],
  };
};
