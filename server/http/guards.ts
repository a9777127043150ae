import { createHash, timingSafeEqual } from "node:crypto";
import { BlockList, isIP } from "node:net";
import type { HonoRequest } from "hono";
import { ApiError } from "../api-error.ts";

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet("127.0.0.0", 8);
LOOPBACK.addAddress("::1", "ipv6");

export function isLoopback(address: string): boolean {
  return LOOPBACK.check(address, isIP(address) === 6 ? "ipv6" : "ipv4");
}

const digest = (text: string): Buffer => createHash("sha256").update(text).digest();

const bearerOf = (request: HonoRequest): string | undefined =>
  /^Bearer +(.*)$/i.exec(request.header("authorization") ?? "")?.[1];

/** As OpenAI's, Anthropic's and Azure's clients send them. A gateway may add its own key to its caller's, so all count. */
export function credentialsOf(request: HonoRequest): string[] {
  const sent = [
    bearerOf(request) ?? request.header("authorization"),
    request.header("x-api-key"),
    request.header("api-key"),
  ];
  return [...new Set(sent.flatMap((credential) => credential || []))];
}

export function requireKey(request: HonoRequest, apiKeys: string[]): void {
  const given = [bearerOf(request), request.header("x-api-key")].map((key) => digest(key ?? ""));
  if (apiKeys.some((key) => given.some((one) => timingSafeEqual(one, digest(key))))) return;
  throw new ApiError(
    401,
    'The API key is missing or wrong. Send it as "Authorization: Bearer KEY" or "x-api-key: KEY".',
    {
      code: "invalid_api_key",
    },
  );
}

/** Browsers let any page post to any server, but they name the page's origin. */
export function refuseOtherOrigins(request: HonoRequest, allowed: string[]): void {
  const origin = request.header("origin");
  if (origin === undefined || origin === new URL(request.url).origin) return;
  if (allowed.includes("*") || allowed.includes(origin)) return;
  throw new ApiError(403, "Without --api-key, requests from web pages are refused. --cors ORIGIN allows a site's.", {
    code: "forbidden_origin",
  });
}

/** A page could point its own site's name at this machine, and so be of the same origin. */
export function refuseOtherHosts(request: HonoRequest, host: string): void {
  const { hostname } = new URL(request.url);
  if (isIP(hostname.replace(/^\[|\]$/g, "")) || /(^|\.)localhost$/.test(hostname) || hostname === host.toLowerCase())
    return;
  throw new ApiError(403, `Without --api-key, the server answers to localhost and its address, not to ${hostname}`, {
    code: "forbidden_host",
  });
}
