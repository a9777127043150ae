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

  /** The response's body, in OpenAI's shape. */
  get json(): string {
    const { code = null, param = null } = this.details;
    const type =
      this.status >= 500 ? "server_error" : this.status === 429 ? "rate_limit_error" : "invalid_request_error";
    return JSON.stringify({ error: { message: this.message, type, param, code } });
  }
}

export function badField(param: string, reason: string, code = "invalid_value"): never {
  throw new ApiError(400, `${param} ${reason}`, { param, code });
}

export const shuttingDown = (): ApiError => new ApiError(503, "The server is shutting down", { code: "shutting_down" });

export const serverFailed = (): ApiError => new ApiError(500, "The server failed. Its log says why.");

export function unknownModel(names: string[]): ApiError {
  return new ApiError(404, `No such model. There are: ${names.join(", ")}`, {
    param: "model",
    code: "model_not_found",
  });
}
