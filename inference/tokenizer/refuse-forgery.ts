// What the routes that hand on a prompt as text do about a forgery.
import { badRequest, type Request } from "../../runtime/chat/request.ts";
import type { Template } from "../../runtime/chat/template.ts";
import { ModelError } from "../../workers/model-error.ts";
import type { PromptTokenizer } from "./chat-tokenizer.ts";
import type { FindOptions } from "./find.ts";
import { type Forgery, findForgery } from "./forged.ts";

export const describeForgery = ({ field, token }: Forgery): string =>
  `${field} holds the control token ${token}, which could forge a turn or a marker when the text is tokenized`;

/** `remedy` is a sentence that tells the user of this route how to allow it. */
export function refuseForgery(model: PromptTokenizer | Template, request: Request, remedy: string): void {
  const forgery = findForgery(model, request);
  if (forgery) badRequest(`${describeForgery(forgery)}. ${remedy}`);
}

/** What knows a source's control tokens best: its tokenizer or, where none can be read, its template. */
export async function tokenizerOrTemplate(
  source: string,
  options: FindOptions & { template: Template },
  onUnread?: (error: ModelError) => void,
): Promise<PromptTokenizer | Template> {
  const { findTokenizer } = await import("./find.ts");
  try {
    return (await findTokenizer(source, options)) ?? options.template;
  } catch (error) {
    if (!(error instanceof ModelError)) throw error;
    onUnread?.(error);
    return options.template;
  }
}
