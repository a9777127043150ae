// Gives a call's name and arguments before the whole call.
import { argumentsText } from "../arguments-text.ts";
import type { CallPiece, ToolCall } from "./message.ts";
import { Parser } from "./parser.ts";

export class PieceParser extends Parser<CallPiece> {
  protected override give(call: ToolCall): void {
    const index = this.message.tool_calls?.length ?? 0;
    this.pieces.push(
      { type: "tool_call_start", index, id: call.id, name: call.function.name },
      { type: "tool_call_arguments", index, text: argumentsText(call) },
    );
    super.give(call);
  }
}
