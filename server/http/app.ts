import type { MessagePort } from "node:worker_threads";
import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { ApiError, serverFailed, shuttingDown, unknownModel } from "../api-error.ts";
import { type HttpEvent, type HttpSettings, JOB_ROUTES } from "../protocol.ts";
import { refuseOtherHosts, refuseOtherOrigins, requireKey } from "./guards.ts";
import { type Env, jsonResponse, relay } from "./relay.ts";

export interface State {
  /** Undefined while the models load. */
  names: string[] | undefined;
  isLoopback: boolean;
  isClosing: boolean;
}

const HEADERS: Record<number, object> = { 401: { "www-authenticate": "Bearer" }, 429: { "retry-after": "1" } };

export function createApp(settings: HttpSettings, state: State, main: MessagePort): Hono<Env> {
  const { host, apiKey, maxBodySize, maxQueue } = settings;
  const app = new Hono<Env>({ strict: false });
  const created = Math.floor(Date.now() / 1000);
  const card = (id: string): object => ({ id, object: "model", created, owned_by: "chatc" });

  function requireReady(): string[] {
    if (state.isClosing) throw shuttingDown();
    if (!state.names) throw new ApiError(503, "The models are still loading", { code: "loading" });
    return state.names;
  }

  function refuseSize(): never {
    throw new ApiError(413, `The request is over ${maxBodySize} bytes (--max-body-size)`, { code: "body_too_large" });
  }

  app.get("/health", (context) => {
    requireReady();
    return context.json({ status: "ok" });
  });
  app.use(({ req: request }, next) => {
    // No web page knows the key, so with one the server may stand behind a proxy of any name.
    if (apiKey) requireKey(request, apiKey);
    else refuseOtherOrigins(request);
    if (!apiKey && state.isLoopback) refuseOtherHosts(request, host);
    requireReady();
    return next();
  });
  app.get("/v1/models", (context) => context.json({ object: "list", data: requireReady().map(card) }));
  app.get("/v1/models/:name{.+}", (context) => {
    const [names, name] = [requireReady(), context.req.param("name")];
    if (!names.includes(name)) throw unknownModel(names);
    return context.json(card(name));
  });
  for (const route of JOB_ROUTES) {
    app.post(route, bodyLimit({ maxSize: maxBodySize, onError: refuseSize }), relay(route, main, maxQueue));
  }

  const methods = new Map([
    ["/health", "GET"],
    ["/v1/models", "GET"],
    ...JOB_ROUTES.map((route) => [route, "POST"] as const),
  ]);
  app.notFound(({ req: { path } }) => {
    const allow = methods.get(path);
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
