import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";

export type Files = Record<string, string | Uint8Array>;

const UNSET = `HUGGING_FACE_HUB_TOKEN TRANSFORMERS_OFFLINE HF_HUB_DOWNLOAD_TIMEOUT HF_HUB_DISABLE_IMPLICIT_TOKEN
  HF_HUB_DISABLE_SYMLINKS HF_HUB_DISABLE_SHARED_BLOBS http_proxy https_proxy all_proxy no_proxy`.split(/\s+/);

const scratch = mkdtempSync(join(tmpdir(), "chatc-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

/** A new folder that holds `files` and lasts as long as the process. */
export function folderWith(files: Files = {}): string {
  const folder = mkdtempSync(join(scratch, "folder-"));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

/** The message that `promise` rejects with. */
export function failureOf(promise: Promise<unknown>): Promise<string> {
  return promise.then(
    () => "(no error)",
    (error) => error.message,
  );
}

function treeEntry(path: string, content: string | Uint8Array) {
  const size = Buffer.byteLength(content);
  const oid = createHash("sha1").update(`blob ${size}\0`).update(content).digest("hex");
  if (!/\.(onnx|safetensors)$/.test(path)) return { type: "file", path, size, oid };
  const lfs = { oid: createHash("sha256").update(content).digest("hex"), size };
  return { type: "file", path, size, oid, lfs, xetHash: lfs.oid };
}

/** A loopback stand-in for the Hub, with one model. */
export class StandInHub {
  id = "acme/tiny";
  readonly requests: IncomingMessage[] = [];
  /** Variables that point a process at this server and at an empty cache. */
  env: Record<string, string> = {};
  token?: string;
  /** Each takes the place of the answer to one request whose address holds its text. */
  readonly mishaps: [address: string, answer: (response: ServerResponse) => void][] = [];
  fault?: "cut" | "corrupt" | "silent" | "down" | "no ranges" | "read only" | "moved on";
  private readonly server = createServer((request, response) => this.answer(request, response));

  constructor(public files: Files) {}

  private get tree(): object[] {
    return Object.entries(this.files).map(([name, bytes]) => treeEntry(name, bytes));
  }

  get commit(): string {
    return createHash("sha1").update(JSON.stringify(this.tree)).digest("hex");
  }

  get downloads(): string[] {
    return this.requests.flatMap(({ url }) => /\/resolve\/\w+\/(.+)/.exec(url ?? "")?.[1] ?? []);
  }

  async start(): Promise<void> {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    this.env = {
      HF_ENDPOINT: `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`,
      HF_HOME: folderWith(),
      HF_HUB_CACHE: "",
      HUGGINGFACE_HUB_CACHE: "",
      HF_TOKEN: "",
      HF_TOKEN_PATH: "",
      HF_HUB_OFFLINE: "",
      HF_HUB_DISABLE_XET: "1",
      HF_HUB_ETAG_TIMEOUT: "",
      ...Object.fromEntries(UNSET.map((name) => [name, ""])),
    };
  }

  stop(): void {
    this.server.close();
    this.server.closeAllConnections();
  }

  private answer(request: IncomingMessage, response: ServerResponse): void {
    this.requests.push(request);
    response.setHeader("access-control-allow-origin", "*");
    const send = (status: number, body: unknown): void => {
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
    };
    const path = decodeURIComponent((request.url ?? "").split("?")[0]);
    const api = `/api/models/${this.id}`;
    const content = this.files[path.replace(`/${this.id}/resolve/${this.commit}/`, "")];

    const mishap = this.mishaps.findIndex(([address]) => path.includes(address));
    if (this.fault === "silent") return;
    if (mishap >= 0) this.mishaps.splice(mishap, 1)[0][1](response);
    else if (this.fault === "down") send(503, { error: "Down for repairs" });
    else if (this.token && request.headers.authorization !== `Bearer ${this.token}`) send(401, { error: "No access" });
    else if (["main", "refs/pr/1", this.commit].some((revision) => path === `${api}/revision/${revision}`)) {
      send(200, {
        id: this.id,
        sha: this.commit,
        siblings: Object.keys(this.files).map((rfilename) => ({ rfilename })),
      });
    } else if (path === `${api}/tree/${this.commit}` || path === `${api}/tree/main`) send(200, this.tree);
    else if (path === `${api}/preupload/main` || path === `${api}/commit/main`) {
      void text(request).then((body) => send(...this.receive(path, body)));
    } else if (content === undefined) send(404, { error: "Not found" });
    else this.sendFile(Buffer.from(content), request, response);
  }

  private receive(path: string, body: string): [status: number, body: object] {
    if (this.fault === "read only") return [403, { error: "No write access" }];
    if (path.includes("/preupload/")) {
      if (this.fault === "moved on") this.files["README.md"] = "Someone else's commit";
      const { files } = JSON.parse(body);
      return [200, { files: files.map((file) => ({ path: file.path, uploadMode: "regular" })) }];
    }
    const [header, ...operations] = body.split("\n").map((line) => JSON.parse(line));
    if (header.value.parentCommit !== this.commit) return [412, { error: "A commit has happened since" }];
    for (const { key, value } of operations) {
      if (key === "deletedFile") delete this.files[value.path];
      else this.files[value.path] = Buffer.from(value.content, "base64").toString();
    }
    return [200, { commitOid: this.commit, commitUrl: `${this.env.HF_ENDPOINT}/${this.id}/commit/${this.commit}` }];
  }

  private sendFile(bytes: Buffer, request: IncomingMessage, response: ServerResponse): void {
    const range = /^bytes=(\d+)-(\d+)$/.exec(request.headers.range ?? "");
    if (range && this.fault !== "no ranges") {
      const headers = { "content-range": `bytes ${range[1]}-${range[2]}/${bytes.length}`, etag: '"1"' };
      response.writeHead(206, headers).end(bytes.subarray(Number(range[1]), Number(range[2]) + 1));
      return;
    }
    response.writeHead(200, { "content-length": bytes.length });
    if (this.fault === "cut") response.write(bytes.subarray(0, bytes.length >> 1), () => response.destroy());
    else response.end(this.fault === "corrupt" ? Buffer.alloc(bytes.length) : bytes);
  }
}

/** Runs `body` with this process's environment pointing at a stand-in Hub that serves `files`. */
export async function withHub(files: Files, body: (hub: StandInHub) => Promise<void>): Promise<void> {
  const hub = new StandInHub(files);
  await hub.start();
  const before = { ...process.env };
  Object.assign(process.env, hub.env);
  try {
    await body(hub);
  } finally {
    hub.stop();
    for (const name of Object.keys(hub.env)) delete process.env[name];
    Object.assign(process.env, before);
  }
}
