import { createInterface } from "node:readline";
import type { ReadStream, WriteStream } from "node:tty";
import { decodeText } from "../../sources/text.ts";

export interface Question {
  text: string;
  /** Aborted when the user has read enough of the reply. */
  signal?: AbortSignal;
}

export async function* pipedQuestions(input: ReadStream): AsyncGenerator<Question> {
  // Latin-1 keeps each line's bytes, so that they are checked as UTF-8 and not silently replaced.
  for await (const line of createInterface({ input: input.setEncoding("latin1") })) {
    yield { text: decodeText(Buffer.from(line, "latin1"), "standard input") };
  }
}

/** Lines typed at a prompt. Ctrl-C aborts the question that is being answered, or else ends them. */
export async function* typedQuestions(input: ReadStream, output: WriteStream): AsyncGenerator<Question> {
  const editor = createInterface({ input, output, prompt: "> " });
  let answering: AbortController | undefined;
  let open = true;
  const interrupt = (): void => (answering ? answering.abort() : editor.close());
  // The editor reads Ctrl-C as a key. It is a signal where standard error is redirected, or after Ctrl-D.
  process.on("SIGINT", interrupt);
  editor.on("SIGINT", interrupt).on("close", () => {
    open = false;
  });
  try {
    editor.prompt();
    for await (const text of editor) {
      answering = new AbortController();
      yield { text, signal: answering.signal };
      answering = undefined;
      if (open) editor.prompt(true);
    }
    output.write("\n");
  } finally {
    process.off("SIGINT", interrupt);
    editor.close();
  }
}
