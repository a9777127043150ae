import { ModelError, type ModelErrorCode } from "../../workers/model-error.ts";

export interface EndpointFacts {
  cause?: unknown;
  /** Of the server's refusal. */
  status?: number;
  retryAfter?: string;
  /** It can't be reached, or went away in the middle of an answer. */
  isDown?: boolean;
}

/** Keeps what a service in front of the endpoint passes on to its own client. */
export class EndpointError extends ModelError {
  constructor(
    code: ModelErrorCode,
    /** The message without the URL. It may quote the request. */
    readonly predicate: string,
    readonly facts: EndpointFacts = {},
    url?: string,
  ) {
    super(code, ["The endpoint", url, predicate].filter(Boolean).join(" "), { cause: facts.cause });
  }
}
