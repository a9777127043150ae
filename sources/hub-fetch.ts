// One request to the Hub, or to where it redirects.
import { PassingFailure, refuseIfBusy } from "./hub-retry.ts";
import type { HubSettings } from "./hub-settings.ts";
import { hasProxy } from "./proxy-settings.ts";

/** Sends the token to the endpoint alone. The library's own option refuses a mirror's token, which lacks "hf_". */
export function authorizedFetch({ hubUrl, token }: HubSettings): typeof fetch {
  return async (url, init) => {
    const headers = new Headers(init?.headers);
    if (token && new URL(String(url)).origin === new URL(hubUrl).origin)
      headers.set("authorization", `Bearer ${token}`);
    const send = hasProxy() ? (await import("./proxy-fetch.ts")).proxyFetch : fetch;
    return send(url, { ...init, headers });
  };
}

/** Also fails when the server is busy, or silent for `timeoutMs`. Time in which nothing is being read doesn't count. */
export function watchedFetch(settings: HubSettings, timeoutMs: number, variable: string): typeof fetch {
  return async (url, init) => {
    const abort = new AbortController();
    init?.signal?.addEventListener("abort", () => abort.abort(init.signal?.reason), { once: true });
    function inTime<T>(step: Promise<T>): Promise<T> {
      return new Promise((resolve, reject) => {
        const timer = setTimeout(() => {
          reject(new PassingFailure(`nothing came for ${timeoutMs / 1000} seconds (${variable})`));
          abort.abort();
        }, timeoutMs);
        step.then(resolve, reject).finally(() => clearTimeout(timer));
      });
    }

    const response = await inTime(authorizedFetch(settings)(url, { ...init, signal: abort.signal }));
    await refuseIfBusy(response);
    const reader = response.body?.getReader();
    if (!reader) return response;
    const source: UnderlyingDefaultSource<Uint8Array> = {
      async pull(controller) {
        const { done, value } = await inTime(reader.read());
        if (done) controller.close();
        else controller.enqueue(value);
      },
      cancel: (reason) => reader.cancel(reason),
    };
    const watched = new Response(new ReadableStream(source, { highWaterMark: 0 }), response);
    return Object.defineProperty(watched, "url", { value: response.url });
  };
}
