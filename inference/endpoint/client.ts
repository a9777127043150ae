// HTTP and server-sent events, with every failure as a ModelError.
import { request as httpRequest, type IncomingMessage } from "node:http";
import { request as httpsRequest } from "node:https";
import { text } from "node:stream/consumers";
import { createParser } from "eventsource-parser";
import { ModelError, type ModelErrorCode } from "../../workers/model-error.ts";
import { EndpointError, type EndpointFacts } from "./endpoint-error.ts";

const KEEP_ALIVE_MS = 30_000;
const LONGEST_QUOTE = 400;
const TOO_LONG = /context (?:length|size)|maximum (?:allowed|model) length/i;

/** How the three servers write an error. */
export interface Fault {
  message?: string;
  code?: number | null;
}

function codeOf(status: number, message: string): ModelErrorCode {
  if (TOO_LONG.test(message)) return "context-length";
  if (status === 404) return "not-found";
  if ([400, 405, 413, 422, 501].includes(status)) return "unsupported";
  return status < 500 || [502, 503, 504].includes(status) ? "device" : "crashed";
}

function faultIn(body: string): string {
  try {
    const answer = JSON.parse(body);
    const message = answer.error?.message ?? answer.error ?? answer.message;
    return typeof message === "string" ? message : body;
  } catch {
    return body;
  }
}

export class Client {
  readonly #base: URL;
  readonly #apiKey: string | undefined;

  constructor(url: string, apiKey: string | undefined) {
    if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) {
      throw new ModelError("device", "An endpoint is an http or https URL, such as http://127.0.0.1:8000");
    }
    this.#base = new URL(url);
    this.#base.pathname = this.#base.pathname.replace(/(?:\/v1)?\/*$/, "/");
    this.#apiKey = apiKey || undefined;
  }

  /** An error whose message goes on from "The endpoint URL". */
  error(code: ModelErrorCode, predicate: string, facts: EndpointFacts = {}): ModelError {
    const { origin, pathname } = this.#base;
    return new EndpointError(code, predicate, facts, origin + pathname.slice(0, -1));
  }

  refusal({ message = "", code }: Fault, retryAfter?: string): ModelError {
    const status = typeof code === "number" ? code : 500;
    const remedy = status === 401 || status === 403 ? " (is the endpoint's key missing or wrong?)" : "";
    return this.error(codeOf(status, message), `answered ${status}${remedy}: ${this.#quote(message)}`, {
      status,
      retryAfter,
    });
  }

  cutShort(cause?: unknown): ModelError {
    return this.error("crashed", "stopped before its answer was complete", { cause, isDown: true });
  }

  /** An error of a request that the server can't serve as it is run. */
  cannot(predicate: string): ModelError {
    return this.error("unsupported", predicate, { status: 400 });
  }

  /** A POST if there is a body, and otherwise a GET. */
  async json<Answer>(route: string, body: object | undefined, signal: AbortSignal): Promise<Answer> {
    const response = await this.#send(route, body, signal);
    return this.#parse(await text(response).catch((cause) => Promise.reject(this.cutShort(cause))));
  }

  /** Leaving the loop closes the connection, which is how each server learns to stop. */
  async *events<Event>(route: string, body: object, signal: AbortSignal): AsyncGenerator<Event> {
    const response = await this.#send(route, body, signal);
    const arrived: string[] = [];
    const parser = createParser({ onEvent: ({ data }) => arrived.push(data) });
    try {
      for await (const piece of response.setEncoding("utf8")) {
        parser.feed(piece);
        for (const data of arrived.splice(0)) {
          if (data === "[DONE]") return;
          yield this.#parse(data);
        }
      }
    } catch (cause) {
      throw cause instanceof ModelError ? cause : this.cutShort(cause);
    }
  }

  /** A server may repeat the key in what it says. */
  #quote(words: string): string {
    return (this.#apiKey ? words.replaceAll(this.#apiKey, "[key]") : words).slice(0, LONGEST_QUOTE);
  }

  #parse<Answer>(json: string): Answer {
    let answer: (Answer & { error?: Fault | string }) | undefined;
    try {
      answer = JSON.parse(json);
    } catch {
      // Reported below, without the parser's message, which would quote the text.
    }
    if (typeof answer !== "object" || answer === null) {
      throw this.error("unsupported", `answered with no JSON object: ${this.#quote(json)}`);
    }
    if (answer.error) throw this.refusal(typeof answer.error === "string" ? { message: answer.error } : answer.error);
    return answer;
  }

  /** Not with `fetch`, which gives up after five silent minutes: a queue or a prefill may take longer. */
  async #send(route: string, body: object | undefined, signal: AbortSignal): Promise<IncomingMessage> {
    const url = new URL(route, this.#base);
    for (const [name, value] of this.#base.searchParams) url.searchParams.append(name, value);
    const headers = {
      ...(body && { "content-type": "application/json" }),
      ...(this.#apiKey && { authorization: `Bearer ${this.#apiKey}` }),
    };
    let sent = false;
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      // A pooled connection may be to a server that has since been restarted.
      const options = { method: body ? "POST" : "GET", headers, signal, agent: false };
      (url.protocol === "https:" ? httpsRequest : httpRequest)(url, options, resolve)
        // With no timeout, these probes are what notices a machine that has vanished.
        .on("socket", (socket) => socket.setKeepAlive(true, KEEP_ALIVE_MS))
        .on("error", reject)
        .end(body && JSON.stringify(body), () => {
          sent = true;
        });
    }).catch((cause: NodeJS.ErrnoException) => {
      if (sent && !signal.aborted) throw this.cutShort(cause);
      const reason = signal.aborted ? "it didn't answer in time" : cause.message || cause.code;
      throw this.error("device", `can't be reached: ${reason}`, { cause, isDown: true });
    });
    if (response.statusCode === 200) return response;
    const message = faultIn(await text(response).catch(() => "")) || response.statusMessage;
    throw this.refusal({ message, code: response.statusCode }, response.headers["retry-after"]);
  }
}
