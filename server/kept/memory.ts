// --keep-tokens: a request whose history ends in a reply of this server's goes on from that reply's ids.
import type { Chat } from "../../chat/model/chat.ts";
import { readChat, readMessages } from "../../chat/model/read.ts";
import { planReply } from "../../chat/plan/reply.ts";
import type { Prompt, ReplyMemory } from "../../inference/model/model.ts";
import { PromptTooLong } from "../../inference/tokenizer/context-window.ts";
import { TemplateError } from "../../runtime/errors.ts";
import type { Served } from "../sources.ts";
import { startOf, type Turn, turnAfter, turnsOf } from "./history.ts";
import type { KeptReplies, KeptReply } from "./store.ts";

/** Why a prompt was rendered afresh. */
type Miss =
  | "first_turn"
  | "unknown_reply"
  | "other_turns"
  | "continued"
  | "ambiguous"
  | "other_call_ids"
  | "expired"
  | "cannot_extend"
  | "too_long";

/** What a response says of its prompt. */
export interface KeptTokens {
  status: "kept" | Miss;
  /** How many ids at the start of the prompt are those of the earlier prompt and its reply. */
  count: number;
}

function lastReplyIn(kept: KeptReplies, { messages, continues }: Chat, turns: Turn[]): KeptReply | Miss {
  if (continues) return "continued";
  const place = messages.findLastIndex(({ role }) => role === "assistant");
  if (place < 0) return "first_turn";
  const found = kept.find(turns.slice(0, place + 1));
  if (found.length > 1) return "ambiguous";
  const [reply] = found;
  // The results would name calls that the model can't find in its own reply.
  if (reply?.wroteCallIds && !turns[place].callIds.every((id) => reply.callIds.has(id))) return "other_call_ids";
  if (reply) return reply;
  const isOthers = !kept.has(turns[place]) && turns.slice(0, place).some((turn) => kept.has(turn));
  return isOthers ? "other_turns" : "unknown_reply";
}

/** One caller's view of the kept replies of one model. Undefined for a source that writes none. */
export function memoryOf(
  kept: KeptReplies,
  { name, model }: Served,
  salt: string | undefined,
  tell: (outcome: KeptTokens) => void,
): ReplyMemory | undefined {
  if (!model) return undefined;
  const { tokenizer, contextLength } = model;
  return {
    prepare(request, options) {
      function goOnFrom(reply: KeptReply): Prompt | Miss {
        const after = kept.idsOf(reply);
        if (!after) return "expired";
        try {
          const extended = tokenizer.prepare(request, { ...options, after });
          // Without the reasoning that its template drops, the chat may yet fit.
          return extended.ids.length < contextLength ? extended : "too_long";
        } catch (error) {
          // If the request itself is at fault, rendering it afresh says so.
          if (error instanceof TemplateError) return "cannot_extend";
          if (error instanceof PromptTooLong) return "too_long";
          throw error;
        }
      }

      const { chat } = planReply(tokenizer.template, readChat(request), options);
      const start = startOf([name, salt], tokenizer.template, chat);
      const turns = turnsOf(start, chat.messages);
      const last = lastReplyIn(kept, chat, turns);
      const extended = typeof last === "string" ? last : goOnFrom(last);
      const isFresh = typeof extended === "string";
      const from = isFresh ? undefined : (last as KeptReply);
      tell({ status: isFresh ? extended : "kept", count: from?.length ?? 0 });
      const prompt = isFresh ? tokenizer.prepare(request, options) : extended;
      // The reply to a continued message is that message, whole.
      const before = chat.continues ? turns.slice(0, -1) : turns;
      return {
        ...prompt,
        remember(message, completionIds) {
          const turn = turnAfter(before.at(-1)?.key ?? start, readMessages([message])[0]);
          const wroteCallIds = turn.callIds.some((id) => tokenizer.decode(completionIds).includes(id));
          kept.add([...before, { ...turn, wroteCallIds }], prompt.ids.concat(completionIds), from);
        },
      };
    },
  };
}
