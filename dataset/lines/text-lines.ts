import type { Counts } from "../counts.ts";
import type { Exchange } from "../rows/exchanges.ts";
import type { RowChat } from "../rows/read.ts";
import { type Line, type LineMaker, useOfAnswer } from "./line.ts";
import type { Renderer } from "./renderer.ts";

export class TextLines implements LineMaker {
  constructor(readonly renderer: Renderer) {}

  chat(chat: RowChat, counts: Counts): Line {
    const { text, imageParts } = this.renderer.chat(chat, false, counts);
    return { columns: { text }, imageParts, length: text.length, passages: () => [{ text, use: "trained" }] };
  }

  exchange(exchange: Exchange, counts: Counts): Line {
    const { prompt, answers } = this.renderer.exchange(exchange, false, counts);
    const texts = answers.map(({ text }) => text.slice(prompt.text.length));
    const columns: Line["columns"] = { prompt: prompt.text };
    for (const [index, { column }] of exchange.answers.entries()) columns[column] = texts[index];
    if (exchange.label !== undefined) columns.label = exchange.label;
    return {
      columns,
      imageParts: (answers[0] ?? prompt).imageParts,
      length: Math.max(...[prompt, ...answers].map(({ text }) => text.length)),
      passages: () => [
        { text: prompt.text, use: "untrained" },
        ...texts.map((text, index) => ({ text, use: useOfAnswer(exchange, index) })),
      ],
    };
  }
}
