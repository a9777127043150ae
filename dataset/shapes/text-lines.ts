import type { Request } from "../../runtime/chat/request.ts";
import type { Counts } from "../counts.ts";
import type { Exchange } from "./exchange.ts";
import { type Line, type LineMaker, useOfAnswer } from "./line.ts";
import type { Renderer } from "./renderer.ts";

export class TextLines implements LineMaker {
  constructor(private readonly renderer: Renderer) {}

  chat(request: Request, counts: Counts): Line {
    this.renderer.refuseWeightless(request, 0, counts);
    const { text } = this.renderer.chat(request, counts);
    return { columns: { text }, length: text.length, passages: () => [{ text, use: "trained" }] };
  }

  exchange(exchange: Exchange, counts: Counts): Line {
    const { renderer } = this;
    for (const { request } of exchange.answers)
      renderer.refuseWeightless(request, exchange.prompt.messages.length, counts);
    const { prompt, answers } = renderer.exchange(exchange, counts);
    const texts = answers.map(({ text }) => text.slice(prompt.length));
    const columns: Line["columns"] = { prompt };
    for (const [index, { column }] of answers.entries()) columns[column] = texts[index];
    if (exchange.label !== undefined) columns.label = exchange.label;
    return {
      columns,
      length: Math.max(...answers.map(({ text }) => text.length)),
      passages: () => [
        { text: prompt, use: "untrained" },
        ...texts.map((text, index) => ({ text, use: useOfAnswer(exchange, index) })),
      ],
    };
  }
}
