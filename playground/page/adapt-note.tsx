import type { JSX } from "preact";
import type { ChangeKind } from "../../chat/adapt/changes.ts";
import type { Adaptation } from "../worker/analysis.ts";

/** Each follows the name of the request's field. */
const WORDING: Record<ChangeKind, string> = {
  role: "changed to a role that the template knows",
  content: "got the form of content that the template prints",
  movedInstruction: "moved to where the template prints instructions",
  mergedMessage: "joined the message before it",
  movedReasoning: "moved to where the template prints reasoning",
  arguments: "got its arguments in the form that the template prints",
  callId: "got a call id that the template accepts",
  resultName: "got the name of its tool",
  movedResult: "moved to the place of its call",
  movedMedia: "moved to a user's message after the results",
  separatedCalls: "became one message for each call",
  separatedText: "got a message of its own for the text beside its call",
  schema: "got its schema completed, inlined or described in words",
  emulated: "is written as text",
  textAsAnswer: "has text beside its call, which is printed as an answer",
  brokenArguments: "has arguments that are not a JSON object",
  addedQuestion: "needed a user's message beside it, which was added",
  addedAnswer: "needed an answer beside it, which was added",
  addedResult: "needed a result, which was added",
  emptyMessage: "is empty, and was filled or left out",
  orphanResult: "answers no call, and became a user's message",
  droppedReasoning: "is reasoning that the template leaves out",
  heldBackTools: "is left out by the template at this point of a chat",
  unreadField: "is never read by the template",
  repeated: "is printed more than once by the template",
  encodedTwice: "is encoded twice by the template",
};
const VERDICTS: Record<Adaptation["unadapted"], string> = {
  same: "adapt leaves the prompt as it is.",
  other: "adapt changes the prompt.",
  refused: "Without adapt, the template refuses this request.",
};
const MOST_LISTED = 100;

/** What `adapt` did to the request, and what it says that the template does. */
export function AdaptNote({ changes, unadapted, request }: Adaptation): JSX.Element {
  return (
    <section class="adapted" aria-label="What adapt did">
      <b>{VERDICTS[unadapted]}</b>
      <ul>
        {changes.slice(0, MOST_LISTED).map(({ kind, field }, index) => (
          <li key={index}>
            <code>{field}</code> {WORDING[kind]}.
          </li>
        ))}
        {changes.length > MOST_LISTED && <li>And {changes.length - MOST_LISTED} more.</li>}
      </ul>
      <details>
        <summary>The adapted request</summary>
        <pre class="text">{request}</pre>
      </details>
    </section>
  );
}
