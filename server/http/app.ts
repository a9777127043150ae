import type { MessagePort } from "node:worker_threads";
import { type Context, Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { cors } from "hono/cors";
import { ApiError, serverFailed, shuttingDown, unknownModel } from "../api-error.ts";
import { type HttpEvent, type HttpSettings, JOB_ROUTES, MODEL_ROUTES } from "../protocol.ts";
import { createQueue } from "../queue.ts";
import { admit } from "./admit.ts";
import type { Env } from "./env.ts";
import { refuseOtherHosts, refuseOtherOrigins, requireKey } from "./guards.ts";
import { jsonResponse, relay } from "./relay.ts";

export interface State {
  /** Undefined while the models load. */
  names: string[] | undefined;
  isLoopback: boolean;
  isClosing: boolean;
}

const HEADERS: Record<number, object> = {
  401: { "www-authenticate": "Bearer" },
  408: { connection: "close" },
  429: { "retry-after": "1" },
};
const PREFLIGHT_SECONDS = 600;

export function createApp(settings: HttpSettings, state: State, main: MessagePort): Hono<Env> {
  const { host, apiKeys = [], maxBodySize, maxQueue, clientTimeout, cors: origins = [] } = settings;
  const app = new Hono<Env>({ strict: false });
  const created = Math.floor(Date.now() / 1000);
  const card = (id: string): object => ({ id, object: "model", created, owned_by: "chatc" });

  function requireReady(): string[] {
    if (state.isClosing) throw shuttingDown();
    if (!state.names) throw new ApiError(503, "The models are still loading", { code: "loading" });
    return state.names;
  }

  function refuseSize({ env: { incoming, outgoing } }: Context<Env>): never {
    // The stream that nobody reads would stall the connection, and fail the client's next request on it.
    outgoing.once("finish", () => incoming.removeAllListeners("data").resume());
    throw new ApiError(413, `The request is over ${maxBodySize} bytes (--max-body-size)`, { code: "body_too_large" });
  }

  // A browser's preflight has no key, and a page can read a refusal only if it has these headers too.
  if (origins.length) {
    const origin = origins.includes("*") ? "*" : origins;
    app.use(cors({ origin, allowMethods: ["GET", "POST"], exposeHeaders: ["retry-after"], maxAge: PREFLIGHT_SECONDS }));
  }
  app.get("/health", (context) => {
    requireReady();
    return context.json({ status: "ok" });
  });
  app.use(({ req: request }, next) => {
    // No web page knows the key, so with one the server may stand behind a proxy of any name.
    if (apiKeys.length) requireKey(request, apiKeys);
    else refuseOtherOrigins(request, origins);
    if (!apiKeys.length && state.isLoopback) refuseOtherHosts(request, host);
    requireReady();
    return next();
  });
  app.get("/v1/models", (context) => context.json({ object: "list", data: requireReady().map(card) }));
  app.get("/v1/models/:name{.+}", (context) => {
    const [names, name] = [requireReady(), context.req.param("name")];
    if (names.length === 1) return context.json(card(names[0]));
    if (!names.includes(name)) throw unknownModel(names);
    return context.json(card(name));
  });
  app.all("/v1/responses/:id{.+}", () => {
    throw new ApiError(404, "chatc stores no responses: POST /v1/responses gives each once", { code: "not_stored" });
  });
  const limit = bodyLimit({ maxSize: maxBodySize, onError: refuseSize });
  const replies = createQueue(maxQueue);
  for (const route of JOB_ROUTES) {
    const queue = MODEL_ROUTES.some((other) => other === route) ? replies : createQueue(maxQueue);
    app.post(route, admit(queue, clientTimeout), limit, relay(route, main, queue));
  }

  const methods = new Map([
    ["/health", "GET"],
    ["/v1/models", "GET"],
    ["/v1/models/{id}", "GET"],
    ...JOB_ROUTES.map((route) => [route, "POST"] as const),
  ]);
  app.notFound(({ req: { path } }) => {
    const allow = methods.get(path.replace(/^(\/v1\/models\/).+/, "$1{id}"));
    if (allow) return jsonResponse(new ApiError(405, `${path} takes ${allow}`), { allow });
    return jsonResponse(new ApiError(404, `No such route. There are: ${[...methods.keys()].join(", ")}`));
  });
  app.onError((error, context) => {
    if (error instanceof ApiError) return jsonResponse(error, HEADERS[error.status]);
    if (!context.env.incoming.complete) return jsonResponse(new ApiError(400, "The request's body was cut off"));
    main.postMessage({ type: "error", error } satisfies HttpEvent);
    return jsonResponse(serverFailed());
  });
  return app;
}
