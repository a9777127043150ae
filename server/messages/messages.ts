// /v1/messages and /v1/messages/count_tokens

import type { GenerateOptions } from "../../inference/options/options.ts";
import { ApiError } from "../api-error.ts";
import type { Body } from "../body.ts";
import type { Generation } from "../generation.ts";
import type { Answer } from "../protocol.ts";
import type { Served } from "../sources.ts";

export function createMessage(_generation: Generation, _body: Body): AsyncIterable<Answer> {
  throw new ApiError(404, "Messages are not served");
}

export function countTokens(_served: Served, _body: Body, _defaults: GenerateOptions): object {
  throw new ApiError(404, "Messages are not served");
}
