import type { MediaPart } from "../../chat/model/chat.ts";
import { attempt } from "../../runtime/attempt.ts";
import type { Template } from "../../runtime/chat/template.ts";
import { commonLength } from "../../runtime/common-length.ts";

/** Matches what the template prints for an image, with any number in it. That is what a second image adds to a message. */
export function placeholderOf(template: Template, { fields }: MediaPart, now = new Date()): RegExp | undefined {
  const [one, two] = [[fields], [fields, fields]].map((images) => {
    const messages = [{ role: "user", content: [...images, { type: "text", text: "Q" }] }];
    return attempt(() => template.apply({ messages }, { now }));
  });
  if (typeof one !== "string" || typeof two !== "string") return undefined;
  const start = commonLength(one, two);
  const added = two.slice(start, start + two.length - one.length).trim();
  return added ? new RegExp(added.replace(/[^\w\s]/g, "\\$&").replace(/\d+/g, "\\d+"), "g") : undefined;
}
