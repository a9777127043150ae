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
import { Health } from "./health.ts";
import { createMetrics } from "./metrics.ts";
import { record } from "./record.ts";
import { jsonResponse, relay } from "./relay.ts";

export interface State {
  /** Undefined while the models load. */
  names: string[] | undefined;
  isLoopback: boolean;
  isClosing: boolean;
}

const METHODS = new Map([
  ["/health", "GET"],
  ["/metrics", "GET"],
  ["/v1/models", "GET"],
  ["/v1/models/{id}", "GET"],
  ...JOB_ROUTES.map((route) => [route, "POST"] as const),
]);
const EXPOSED = ["retry-after", "x-request-id", "request-id"];
const PREFLIGHT_SECONDS = 600;

function routeOf(path: string): string {
  const route = path.replace(/^(\/v1\/models\/).+/, "$1{id}");
  return METHODS.has(route) ? route : "other";
}

function refuse(context: Context<Env>, error: ApiError, headers = {}): Response {
  context.var.record.fields.error = error.kind;
  const answer = error.answerOn(context.req.path);
  return jsonResponse({ ...answer, headers: { ...answer.headers, ...headers } });
}

export function createApp(settings: HttpSettings, state: State, main: MessagePort): Hono<Env> {
  const { host, apiKeys = [], maxBodySize, maxQueue, clientTimeout, cors: origins = [] } = settings;
  const app = new Hono<Env>({ strict: false });
  const created = Math.floor(Date.now() / 1000);
  const card = (id: string): object => ({ id, object: "model", created, owned_by: "chatc" });
  const replies = createQueue(maxQueue);
  const metrics = createMetrics(replies);
  const health = new Health(main);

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

  app.use(record(metrics, main, routeOf));
  // A browser's preflight has no key, and a page can read a refusal only if it has these headers too.
  if (origins.length) {
    const origin = origins.includes("*") ? "*" : origins;
    app.use(cors({ origin, allowMethods: ["GET", "POST"], exposeHeaders: EXPOSED, maxAge: PREFLIGHT_SECONDS }));
  }
  app.get("/health", async (context) => {
    requireReady();
    if (!(await health.isHealthy()))
      throw new ApiError(503, "A model's engine or endpoint is down", { code: "unhealthy" });
    return context.json({ status: "ok" });
  });
  app.use(({ req: request }, next) => {
    // No web page knows the key, so with one the server may stand behind a proxy of any name.
    if (apiKeys.length) requireKey(request, apiKeys);
    else refuseOtherOrigins(request, origins);
    if (!apiKeys.length && state.isLoopback) refuseOtherHosts(request, host);
    return next();
  });
  app.get("/metrics", async (context) =>
    context.body(await metrics.registry.metrics(), 200, { "content-type": metrics.registry.contentType }),
  );
  app.use((_, next) => {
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
  app.on("POST", [...MODEL_ROUTES], async (context, next) => {
    await next();
    if ([200, 503].includes(context.res.status)) health.doubt(context.res.ok);
  });
  for (const route of JOB_ROUTES) {
    const queue = MODEL_ROUTES.some((other) => other === route) ? replies : createQueue(maxQueue);
    app.post(route, admit(queue, clientTimeout), limit, relay(route, main, queue));
  }

  app.notFound((context) => {
    const { path } = context.req;
    const allow = METHODS.get(routeOf(path));
    if (allow) return refuse(context, new ApiError(405, `${path} takes ${allow}`), { allow });
    return refuse(context, new ApiError(404, `No such route. There are: ${[...METHODS.keys()].join(", ")}`));
  });
  app.onError((error, context) => {
    if (error instanceof ApiError) return refuse(context, error);
    if (!context.env.incoming.complete) return refuse(context, new ApiError(400, "The request's body was cut off"));
    main.postMessage({ type: "error", error } satisfies HttpEvent);
    return refuse(context, serverFailed());
  });
  return app;
}
