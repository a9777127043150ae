// The log has standard output to itself, so that it can be piped to a reader of JSON lines.
import type { LogFields } from "../server/protocol.ts";

const MOST_UNREAD_BYTES = 1e6;

/** A reader that stalls or leaves costs lines of the log, and never the server. */
export function openRequestLog(): (line: LogFields) => void {
  const { stdout } = process;
  stdout.removeAllListeners("error").on("error", () => {});
  return (line) => {
    if (stdout.writable && stdout.writableLength < MOST_UNREAD_BYTES) stdout.write(`${JSON.stringify(line)}\n`);
  };
}
