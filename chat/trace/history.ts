// The parts of a chat that are rendered again to find a turn. They are short, so the work stays linear.

import { truthy } from "../../runtime/values/compare.ts";
import { dictGet } from "../../runtime/values/dict.ts";
import { type Dict, isDict } from "../../runtime/values/kinds.ts";
import { unwrapRich } from "../../runtime/values/text.ts";
import { fromRequest } from "../../runtime/values/traced-text.ts";
import { usualRole } from "../model/roles.ts";

/** How many messages on either side of a turn a probe keeps. */
const WINDOW = 24;

export class History {
  readonly roles: unknown[];
  /** For each message, the index of the user's last one up to it, or -1. */
  private readonly lastQuestion: number[];
  /** The same for the assistant's. */
  private readonly lastAnswer: number[];
  /** The same for the messages of which some data is printed. */
  private readonly lastPrinted: number[];
  private readonly answersInParts: boolean;

  constructor(
    readonly messages: unknown[],
    isPrinted: (index: number) => boolean,
  ) {
    this.roles = messages.map((message) => {
      const role = isDict(message) ? unwrapRich(dictGet(message, "role")) : undefined;
      return (typeof role === "string" && usualRole(role)) || role;
    });
    this.lastQuestion = this.lastWhere((index) => this.roles[index] === "user");
    this.lastAnswer = this.lastWhere((index) => this.roles[index] === "assistant");
    this.lastPrinted = this.lastWhere(isPrinted);
    const contentOf = (message: unknown): unknown => dictGet(message as Dict, "content");
    const answer = messages.find((message, index) => this.roles[index] === "assistant" && truthy(contentOf(message)));
    this.answersInParts = answer !== undefined && Array.isArray(contentOf(answer));
  }

  private lastWhere(holds: (index: number) => boolean): number[] {
    let last = -1;
    return this.roles.map((_, index) => {
      if (holds(index)) last = index;
      return last;
    });
  }

  /** A reply of one word, with its content in the shape that this chat's replies have. */
  sampleReply(index: number): Dict {
    const text = fromRequest("Sample", ["messages", index, "content"]);
    return { role: "assistant", content: this.answersInParts ? [{ type: "text", text }] : text };
  }

  /** How far back a probe for the turn at `index` goes. Renderings are lined up at data, so it must reach some. */
  windowStart(index: number): number {
    return Math.max(0, Math.min(index - WINDOW, this.lastPrinted[index - 1] ?? 0));
  }

  /** A well-formed chat that ends as the messages before `index` do: it starts at a question, or at the true start. */
  before(index: number): unknown[] {
    const { messages, roles } = this;
    const start = this.windowStart(index);
    if (start <= 1) return messages.slice(0, index);
    const question = this.lastQuestion[start];
    // Some templates treat the first message apart, whatever its role.
    const opening = question !== 0 && (roles[0] === "system" || question <= 1) ? [messages[0]] : [];
    if (question >= 0) opening.push(messages[question]);
    // An agent answers one question in many rounds, each a call and its results. The early ones are left out.
    const round = this.lastAnswer[start];
    return [...opening, ...messages.slice(Math.max(round, question + 1, 1), index)];
  }

  after(index: number): unknown[] {
    return this.messages.slice(index + 1, index + WINDOW);
  }
}
