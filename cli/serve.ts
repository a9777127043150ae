import { type Command, InvalidArgumentError, Option } from "commander";
import type { HttpSettings } from "../server/protocol.ts";
import type { Served, ServedOptions } from "../server/sources.ts";
import { collectText, parseCount, parsePort, upTo } from "./flags.ts";
import { describePlacement, generateOptions, type ModelFlags, modelCommand, modelOptions } from "./model-source.ts";
import { printFailure } from "./print-failure.ts";
import { openRequestLog } from "./request-log.ts";
import { warnOfEmptyTemplates } from "./template-source.ts";

type ServeFlags = ModelFlags &
  HttpSettings &
  Pick<ServedOptions, "weights" | "specialTokens"> & { apiKey?: string[]; keepTokens?: boolean; keptMegabytes: number };

const BODY_LIMITS = { maxBodySize: 32e6, maxTextSize: 4e6 };
const DAY_SECONDS = 86_400;

/** An unset shell variable must not open the server to everyone. */
function parseFilled(text: string): string {
  if (!text.trim()) throw new InvalidArgumentError("It must not be empty.");
  return text.trim();
}

const collectKey = (text: string, earlier: string[] = []): string[] => [...earlier, parseFilled(text)];

/** An origin as browsers send it. */
function collectOrigin(text: string, earlier: string[] = []): string[] {
  if (text === "*") return [...earlier, text];
  const url = URL.canParse(text) ? new URL(text) : undefined;
  // `origin` is "null" for schemes other than the web's, such as a browser extension's.
  const origin = url?.host && `${url.protocol}//${url.host}`;
  if (origin && !origin.includes("*") && [origin, `${origin}/`].includes(url.href)) return [...earlier, origin];
  throw new InvalidArgumentError("It must be * or an origin with no path, such as http://localhost:5173.");
}

export function addServe(program: Command): void {
  modelCommand(program, "serve")
    .description("serve models through OpenAI's and Anthropic's HTTP APIs, or templates alone")
    .argument("[more...]", "more models; any source may be just a template, and NAME=SOURCE names it")
    .option("--no-weights", "serve only templates and tokenizers")
    .option("--special-tokens <name=text>", "set a special token, such as bos_token=<s> (repeatable)", collectText)
    .option("--host <address>", "where to listen", parseFilled, "127.0.0.1")
    .option("--port <number>", "the port to listen on; 0 takes any that is free", parsePort, 8080)
    .addOption(
      new Option(
        "--api-key <key>",
        "require this key, as a bearer token or x-api-key, on every route but /health (repeatable)",
      )
        .env("CHATC_API_KEY")
        .argParser(collectKey),
    )
    .option(
      "--max-body-size <bytes>",
      `refuse larger requests (default: ${BODY_LIMITS.maxBodySize}, with ${BODY_LIMITS.maxTextSize} that are not images)`,
      parseCount,
    )
    .option("--max-queue <count>", "refuse a request when this many are in progress or waiting", parseCount, 64)
    .option(
      "--client-timeout <seconds>",
      "drop a client that is this slow to send or read",
      upTo(DAY_SECONDS, parseCount),
      60,
    )
    .option("--keep-tokens", "go on from the token ids of this server's own replies, when a history holds one")
    .addOption(
      new Option("--kept-megabytes <size>", "the memory for those ids; implies --keep-tokens")
        .argParser(parseCount)
        .default(256)
        .implies({ keepTokens: true }),
    )
    .option("--cors <origin>", "let the pages of this origin call the server; * for all (repeatable)", collectOrigin)
    .action((first: string, more: string[], flags: ServeFlags) => serve([first, ...more], flags));
}

function describeServed({ name, tokenizer, model }: Served): string {
  if (model) return `${name}: model on ${describePlacement(model)}`;
  return `${name}: ${tokenizer ? "template and tokenizer" : "template"}, no weights`;
}

async function openAll(sources: string[], flags: ServeFlags): Promise<Served[]> {
  const [{ openServed, sourcesByName }, { withProgress }] = await Promise.all([
    import("../server/sources.ts"),
    import("./progress.ts"),
  ]);
  const { weights, specialTokens } = flags;
  const options = { ...modelOptions(flags), weights, specialTokens, onDefinition: warnOfEmptyTemplates };
  const all: Served[] = [];
  for (const [name, source] of sourcesByName(sources)) {
    const served = await withProgress((onProgress) => openServed(name, source, { ...options, onProgress }));
    console.error(describeServed(served));
    all.push({ ...served, variables: flags.var });
  }
  return all;
}

async function serve(sources: string[], flags: ServeFlags): Promise<void> {
  const { startServer } = await import("../server/server.ts");
  const { host, port, apiKey, maxBodySize, maxQueue, clientTimeout, cors } = flags;
  const settings = {
    host,
    port,
    apiKeys: apiKey,
    ...(maxBodySize ? { maxBodySize } : BODY_LIMITS),
    maxQueue,
    clientTimeout,
    cors,
  };
  const server = await startServer(settings, () => openAll(sources, flags), {
    defaults: generateOptions(flags),
    keptBytes: flags.keepTokens ? flags.keptMegabytes * 1e6 : undefined,
    onError: printFailure,
    onRequest: openRequestLog(),
  });
  // With the handlers gone, a second signal ends the process at once.
  const stop = (): void => {
    process.off("SIGINT", stop).off("SIGTERM", stop);
    server.close();
  };
  process.on("SIGINT", stop).on("SIGTERM", stop);
  if (!server.isLoopback && !apiKey)
    console.error("chatc: Warning: without --api-key, anyone on the network is served");
  if (cors?.includes("*") && !apiKey) console.error("chatc: Warning: without --api-key, any web page is served");
  console.error(`Listening on ${server.url}`);
  await server.closed;
}
