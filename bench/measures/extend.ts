import type { Message } from "../../chat/index.ts";
import { INFERENCE } from "../built.ts";
import { readChats, tokenizerName } from "../corpus.ts";
import { times } from "../figures.ts";
import type { Measure } from "../measure.ts";
import { pythonContender } from "../python.ts";
import { cellOf, contender, interleave, race } from "../race.ts";

const TITLE = "Going on in token ids";
const HEADING = ["Tokenizer", "Turns", "Ids", "chatc `extend`", "`renderers`", "chatc `encode`, from the start"];
const TURNS = [5, 20, 100];
/** It needs transformers, which can't share an environment with the packages in bench/requirements.txt. */
const RENDERERS_PYTHON = process.env.CHATC_BENCH_RENDERERS;
/** The families of `renderers`, by a part of the tokenizer folder's name. */
const CONFIGS = { qwen3: "Qwen3RendererConfig", llama3: "Llama3RendererConfig" };

const { loadTokenizer }: typeof import("../../inference/index.ts") = await import(INFERENCE);

const parameters = { type: "object", properties: { query: { type: "string", description: "What to look for" } } };
const tools = [{ type: "function", function: { name: "search", description: "Searches the notes", parameters } }];

function callAt(turn: number): Message {
  const call = {
    id: `call_${turn}`,
    type: "function",
    function: { name: "search", arguments: { query: `page ${turn}` } },
  };
  return { role: "assistant", content: "", tool_calls: [call] };
}

const resultAt = (turn: number, content: string): Message => ({ role: "tool", tool_call_id: `call_${turn}`, content });

export const measure: Measure = async ({ corpus, tokenizers = [], rounds }) => {
  const texts = readChats(corpus)
    .flatMap(({ conversations }) => conversations.map(({ value }) => value))
    .filter((text) => text.length > 400);
  const families = tokenizers.flatMap((folder) =>
    Object.entries(CONFIGS).flatMap(([name, config]) =>
      tokenizerName(folder).includes(name) ? { folder, config } : [],
    ),
  );
  const lack = [
    !RENDERERS_PYTHON && "`CHATC_BENCH_RENDERERS` names no Python with `renderers` 0.1.12, httpx and transformers",
    !texts.length && "the corpus has no chats/",
    !families.length && `\`--tokenizers\` names no folder with ${Object.keys(CONFIGS).join(" or ")} in its name`,
  ].find(Boolean);
  if (lack) return { title: TITLE, method: `Not measured: ${lack}.`, table: [HEADING], findings: [] };

  const table = [HEADING];
  const findings: string[] = [];
  for (const { folder, config } of families) {
    const tokenizer = await loadTokenizer(folder);
    const ratios: string[] = [];
    for (const turns of TURNS) {
      const earlier = Array.from({ length: turns - 1 }, (_, turn) => [
        callAt(turn),
        resultAt(turn, texts[turn % texts.length]),
      ]);
      const asked = [{ role: "user", content: "Read all of my notes." }, ...earlier.flat()];
      const prompt = tokenizer.encode({ messages: asked, tools }, { adapt: true }).ids;
      const history = [...asked, callAt(turns)];
      const { ids: all, mask = [] } = tokenizer.encode({ messages: history, tools }, { adapt: true, mask: true });
      const end = mask.lastIndexOf(1) + 1;
      const completion = all.slice(mask.lastIndexOf(0, end - 1) + 1, end);
      const ids = [...prompt, ...completion];
      const results = texts.map((text) => resultAt(turns, text));
      const requestAt = (number: number) => ({
        messages: [...history, resultAt(turns, `${number} ${texts[number % texts.length]}`)],
        tools,
      });
      const peer = pythonContender("extend", { folder, config, prompt, completion, tools, results }, RENDERERS_PYTHON);
      const [ours, theirs] = await race(
        [
          contender("chatc", (number) => tokenizer.extend(ids, requestAt(number)).ids),
          { ...peer, name: "renderers", peer: true },
        ],
        rounds,
      );
      const whole = contender("encode", (number) => tokenizer.encode(requestAt(number), { adapt: true }).ids);
      const [milliseconds] = await interleave([whole], rounds);
      const cells = [ours, theirs, { milliseconds, differs: false }].map(cellOf);
      table.push([tokenizerName(folder), `${turns}`, ids.length.toLocaleString("en-US"), ...cells]);
      ratios.push(`${times(theirs.milliseconds / ours.milliseconds)} at ${turns} turns`);
    }
    findings.push(
      `With ${tokenizerName(folder)}, chatc's speed against that of \`renderers\` is ${ratios.join(", ")}.`,
    );
  }
  return {
    title: TITLE,
    method:
      "One step of an agent's rollout: a tool's result and a generation prompt are added to the ids of so many turns. The " +
      "results are the corpus's texts of over 400 characters, each after the call's number. The ids are compared, and † " +
      "marks a difference. `renderers` is given only the new message. chatc is given the whole chat, and adapts and checks " +
      "it. `encode` tokenizes the whole chat, with the earlier turns in its cache, and doesn't keep the sampled ids.",
    table,
    findings,
  };
};
