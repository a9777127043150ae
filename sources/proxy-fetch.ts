// Node's own `fetch` takes a proxy only from undici, which would add half a megabyte to the package.
import type { Agent, IncomingMessage, OutgoingHttpHeaders, RequestOptions } from "node:http";
import { Readable } from "node:stream";
import redirecting from "follow-redirects";
import { HttpProxyAgent } from "http-proxy-agent";
import { HttpsProxyAgent } from "https-proxy-agent";
import { proxyFor } from "./proxy-settings.ts";

const BODILESS_STATUSES = [204, 205, 304];

function agentFor(url: URL, signal: AbortSignal): Agent | undefined {
  const proxy = proxyFor(url);
  // The signal also closes a connection to a proxy that never answers.
  return proxy && new (url.protocol === "https:" ? HttpsProxyAgent : HttpProxyAgent)(proxy, { signal });
}

function responseOf(message: IncomingMessage & { responseUrl: string }): Response {
  const { statusCode: status = 0, responseUrl } = message;
  const headers = Object.entries(message.headers).map(([name, value]): [string, string] => [name, String(value)]);
  const body = Readable.toWeb(message) as ReadableStream<Uint8Array>;
  const response = new Response(BODILESS_STATUSES.includes(status) ? null : body, { status, headers });
  return Object.defineProperty(response, "url", { value: responseUrl });
}

/** Chooses a proxy, or none, for each address that it is redirected to. */
export const proxyFetch: typeof fetch = async (input, init) => {
  const request = new Request(input, init);
  const url = new URL(request.url);
  const signal = init?.signal ?? request.signal;
  const body = request.body ? Buffer.from(await request.arrayBuffer()) : undefined;
  const message = await new Promise<Parameters<typeof responseOf>[0]>((resolve, reject) => {
    const options = {
      method: request.method,
      headers: { ...Object.fromEntries(request.headers), ...(body && { "content-length": body.length }) },
      agent: agentFor(url, signal),
      signal,
      maxBodyLength: Number.POSITIVE_INFINITY,
      beforeRedirect(next: RequestOptions & { href?: string }): void {
        const target = new URL(next.href as string);
        next.agent = agentFor(target, signal);
        // The library would pass the token on to a subdomain.
        if (target.origin !== url.origin) delete (next.headers as OutgoingHttpHeaders).authorization;
      },
    };
    const client = url.protocol === "https:" ? redirecting.https : redirecting.http;
    const sent = client.request(url, options, resolve).on("error", reject);
    // `end(body)` would end a moment later, and the proxy's agent then sends the headers twice.
    if (body) sent.write(body);
    sent.end();
  });
  return responseOf(message);
};
