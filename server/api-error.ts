interface Details {
  code?: string;
  /** The request's field at fault. */
  param?: string;
}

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

  /** The response's body. */
  get json(): string {
    return JSON.stringify({ error: this.fields });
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
