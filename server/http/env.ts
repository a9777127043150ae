import type { HttpBindings } from "@hono/node-server";
import type { RequestRecord } from "./record.ts";

export interface Env {
  Bindings: HttpBindings;
  /** `over` aborts when the response is sent, or the client is gone. */
  Variables: { over: AbortSignal; record: RequestRecord };
}
