import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { INFERENCE, inTemporaryFolder, runNode } from "../built.ts";
import { corpusTokenizers, tokenizerName } from "../corpus.ts";
import { geometricMean, median, megabytes, times } from "../figures.ts";
import type { Measure, Report, Settings } from "../measure.ts";
import { PEERS_NEEDED, PEERS_PYTHON, RUST_PEERS, runPeer } from "../rust-peers.ts";
import { readTexts, type Text } from "../texts.ts";

/** One contender's work on one text. */
interface Pass {
  milliseconds: number;
  /** Of all the ids. */
  digest: string;
}

const TITLE = "Unseen text, against the fastest tokenizers";
/** Every turn is a new process, which must load its tokenizer. */
const MAX_ROUNDS = 3;

const bytesOf = ({ documents }: Text): number => documents.reduce((sum, text) => sum + Buffer.byteLength(text), 0);

function runChatc(tokenizer: string, texts: string): Pass[] {
  const script = `
    import { createHash } from "node:crypto";
    import { readFileSync } from "node:fs";
    import { loadTokenizer } from ${JSON.stringify(INFERENCE)};
    const texts = JSON.parse(readFileSync(${JSON.stringify(texts)}, "utf8"));
    const tokenizer = await loadTokenizer(${JSON.stringify(tokenizer)}, { template: "chatml" });
    tokenizer.encodeText("Hello");
    console.log(JSON.stringify(texts.map((documents) => {
      const start = performance.now();
      const encoded = documents.map((text) => tokenizer.encodeText(text));
      const milliseconds = performance.now() - start;
      const hash = createHash("sha256");
      for (const ids of encoded) hash.update(new Uint32Array(ids));
      return { milliseconds, digest: hash.digest("hex") };
    })));`;
  return JSON.parse(runNode(["--input-type=module", "--eval", script]));
}

/** For each text, a row of the table and chatc's speed as a ratio to that of the fastest peer. */
function rowsOf(tokenizer: string, texts: Text[], file: string, rounds: number): { cells: string[]; ratio: number }[] {
  const turns = Array.from({ length: rounds }, () => [
    runChatc(tokenizer, file),
    ...RUST_PEERS.map((peer) => runPeer<Pass[]>(peer, [join(tokenizer, "tokenizer.json"), file])),
  ]);
  return texts.map((text, at) => {
    const digests = turns[0].map((passes) => passes[at].digest);
    if (digests[0] !== digests[1 + RUST_PEERS.indexOf("tokenizers")])
      throw new Error(`chatc and tokenizers give different ids for ${text.name} with ${tokenizer}`);
    const speeds = digests.map((_, lane) => bytesOf(text) / median(turns.map((turn) => turn[lane][at].milliseconds)));
    const ratio = speeds[0] / Math.max(...speeds.slice(1));
    const shown = speeds.map(
      (speed, lane) => `${megabytes(speed * 1000)}/s${digests[lane] === digests[0] ? "" : " †"}`,
    );
    return { cells: [tokenizerName(tokenizer), text.name, ...shown, times(ratio)], ratio };
  });
}

function measureIn(folder: string, settings: Settings): Report {
  const tokenizers = settings.tokenizers ?? corpusTokenizers(settings.corpus);
  const heading = ["Tokenizer", "Text", "chatc", ...RUST_PEERS.map((peer) => `\`${peer}\``), "Against the fastest"];
  if (!PEERS_PYTHON || !tokenizers.length) {
    const lack = tokenizers.length ? PEERS_NEEDED : "the corpus has no tokenizers/NAME/tokenizer.json";
    return { title: TITLE, method: `Not measured: ${lack}.`, table: [heading], findings: [] };
  }
  const texts = readTexts(settings.corpus, PEERS_PYTHON);
  const file = join(folder, "texts.json");
  writeFileSync(file, JSON.stringify(texts.map(({ documents }) => documents)));
  const rounds = Math.min(settings.rounds, MAX_ROUNDS);
  const rows = tokenizers.flatMap((tokenizer) => rowsOf(tokenizer, texts, file, rounds));
  const ratios = rows.map(({ ratio }) => ratio);
  return {
    title: TITLE,
    method:
      `A new process loads the tokenizer, gives it one word, and then tokenizes ${texts.map((text) => `${megabytes(bytesOf(text))} of ${text.name}`).join(", ")} ` +
      `in that order, on one thread and with no other warm-up. Turns for each: ${rounds}. The text is the corpus's ` +
      "chats, the paragraphs of the npm packages' Markdown, and the source of those packages and of NumPy. No document " +
      "comes twice. chatc makes an array for each with `encodeText`. Each peer takes a whole text as one batch and " +
      "makes no Python list: `encode_batch_flat` in `fastokens`, and `encode_batch` in `gigatoken` and in " +
      "`tokenizers` 1.0, after `compile()`. chatc's ids must be those of `tokenizers`, and a † marks other ids.",
    table: [heading, ...rows.map(({ cells }) => cells)],
    findings: [
      `chatc has ${times(geometricMean(ratios))} the speed of each row's fastest peer, as a geometric mean ` +
        `(${times(Math.min(...ratios))} to ${times(Math.max(...ratios))}).`,
    ],
  };
}

export const measure: Measure = (settings) => inTemporaryFolder((folder) => measureIn(folder, settings));
