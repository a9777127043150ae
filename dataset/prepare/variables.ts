// Which of a row's columns a template gets to see.

import type { Prober } from "../../chat/probe/prober.ts";
import type { Request } from "../../runtime/chat/request.ts";
import { type Counts, count } from "../counts.ts";
import { editFields } from "./edit.ts";

/** The tokenizer trusts a variable such as `bos_token`, as the caller's own. In a row it is data. */
export function withoutTokens(prober: Prober, request: Request, counts: Counts): Request {
  const own = prober.specialTokens;
  const edited = editFields(request, (value, name) =>
    name.endsWith("_token") && value !== own[name] ? undefined : value,
  );
  if (edited !== request) count(counts, "ignoredTokenColumns");
  return edited;
}
