// Rendering and tokenizing are synchronous, and a large request takes seconds. So HTTP has a thread of its own, which
// always answers, and which hands each request to the main thread as a job.
import type { MessagePort } from "node:worker_threads";
import type { ReplyMeasure } from "../inference/model/token-loop.ts";
import type { Queue } from "./queue.ts";

export interface HttpSettings {
  host: string;
  port: number;
  /** A request must have one of these, if there are any. */
  apiKeys?: string[];
  /** In bytes. */
  maxBodySize: number;
  /** The most bytes of a body that are not images. Without it, any of them may be. */
  maxTextSize?: number;
  /** Replies in progress or waiting, and as many requests on each route that doesn't generate. */
  maxQueue: number;
  /** The seconds that a client may take to send a request, and that it may keep a response waiting. */
  clientTimeout: number;
  /** The origins whose pages may use the server. "*" stands for all. */
  cors?: string[];
}

export const MODEL_ROUTES = ["/v1/chat/completions", "/v1/responses", "/v1/completions", "/v1/messages"] as const;
export const JOB_ROUTES = [
  ...MODEL_ROUTES,
  "/v1/messages/count_tokens",
  "/apply-template",
  "/tokenize",
  "/detokenize",
] as const;
export type JobRoute = (typeof JOB_ROUTES)[number];

/** Either side closes `port`: the main thread after its last answer, the HTTP thread when the client leaves. */
export interface Job {
  route: JobRoute;
  body: ArrayBuffer;
  /** Those that the caller sent, checked or not. */
  credentials: string[];
  port: MessagePort;
  /** The request has one place in it. */
  queue: Queue;
}

/** Fields for a request's line in the log. They never hold a prompt, a reply or a key. */
export type LogFields = Record<string, string | number | boolean | string[] | undefined>;

/** What a job tells of itself, among its answers. */
export type Report =
  | { report: "note"; fields: LogFields }
  | { report: "first-token"; model: string }
  | ({ report: "reply"; model: string } & ReplyMeasure);

export interface Whole {
  status: number;
  json: string;
  headers?: Record<string, string>;
  /** An error's name as an event. */
  name?: string;
}

/** A whole response, or one event of a stream. An error that follows events becomes the last of them. */
export type Answer = Whole | { event: string; name?: string };

export const jsonAnswer = (value: object): Answer => ({ status: 200, json: JSON.stringify(value) });

/** What the HTTP thread sends unasked. */
export type HttpEvent =
  | { type: "job"; job: Job }
  | { type: "error"; error: Error }
  | { type: "request"; line: LogFields }
  /** The main thread posts to `port` whether all engines are up. */
  | { type: "health"; port: MessagePort };

/** What the main thread asks of the HTTP thread. */
export interface HttpMethods {
  listen(): Promise<{ url: string; isLoopback: boolean }>;
  /** The models are ready, under these names. Jobs follow. */
  serve(names: string[]): void;
  close(): void;
}

/** How long replies may go on after the server is told to stop. */
export const GRACE_MS = 3000;
