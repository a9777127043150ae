import type { Whole } from "./protocol.ts";

interface Details {
  code?: string;
  /** The request's field at fault. */
  param?: string;
  /** The header's value. */
  retryAfter?: string;
}

const ANTHROPIC_TYPES: Record<number, string> = {
  401: "authentication_error",
  403: "permission_error",
  404: "not_found_error",
  413: "request_too_large",
  429: "rate_limit_error",
  503: "overloaded_error",
};

const HEADERS: Record<number, Record<string, string>> = {
  401: { "www-authenticate": "Bearer" },
  408: { connection: "close" },
  429: { "retry-after": "1" },
};

/** A refusal with its HTTP status. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
    private readonly details: Details = {},
  ) {
    super(message);
  }

  /** In OpenAI's shape. */
  get fields(): { message: string; type: string; param: string | null; code: string | null } {
    const { code = null, param = null } = this.details;
    const type =
      this.status >= 500 ? "server_error" : this.status === 429 ? "rate_limit_error" : "invalid_request_error";
    return { message: this.message, type, param, code };
  }

  /** The response, in the dialect of the route at `path`. */
  answerOn(path: string): Whole {
    const {
      status,
      message,
      details: { retryAfter },
    } = this;
    const headers = { ...HEADERS[status], ...(retryAfter && { "retry-after": retryAfter }) };
    if (!/^\/v1\/messages(?:\/|$)/.test(path)) return { status, headers, json: JSON.stringify({ error: this.fields }) };
    const type = ANTHROPIC_TYPES[status] ?? (status >= 500 ? "api_error" : "invalid_request_error");
    return { status, headers, name: "error", json: JSON.stringify({ type: "error", error: { type, message } }) };
  }

  /** What the log says of it. The message and the field's name may quote the request. */
  get kind(): string {
    return this.fields.code ?? this.fields.type;
  }
}

export class BadField extends ApiError {
  constructor(
    readonly field: string,
    readonly reason: string,
    readonly code = "invalid_value",
  ) {
    super(400, `${field} ${reason}`, { param: field, code });
  }
}

export function badField(field: string, reason: string, code?: string): never {
  throw new BadField(field, reason, code);
}

export const shuttingDown = (): ApiError => new ApiError(503, "The server is shutting down", { code: "shutting_down" });

export const serverFailed = (): ApiError => new ApiError(500, "The server failed. Its log says why.");

export function unknownModel(names: string[]): ApiError {
  return new ApiError(404, `No such model. There are: ${names.join(", ")}`, {
    param: "model",
    code: "model_not_found",
  });
}
