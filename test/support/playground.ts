// The playground in Chromium. A test file shares one browser and one static site, and ends them with `closeAll`.
import { once } from "node:events";
import { join } from "node:path";
import { serve as listen } from "@hono/node-server";
import { serveStatic } from "@hono/node-server/serve-static";
import { Hono } from "hono";
import { linkTo } from "../../playground/page/link.ts";
import { DEFAULT_STATE } from "../../playground/page/state.ts";
import { CLI, chatc, startNode } from "../cli/chatc.ts";
import { launch } from "./browser.ts";
import { folderWith } from "./hub.ts";

const closers = [];
let browser = null;
let shared = null;
let staticUrl = "";

export async function serve(args = [], env = {}) {
  const child = startNode([CLI, "playground", ...args, "--port", "0"], { env });
  closers.push(() => child.kill());
  return /http\S+/.exec(String((await once(child.stdout, "data"))[0]))[0];
}

/** In a folder of a server that sends no special header. Like GitHub Pages, it lets files be kept for ten minutes. */
export async function staticSite() {
  if (staticUrl) return staticUrl;
  const folder = folderWith();
  await chatc(["playground", "--write", join(folder, "tools/chatc")]);
  const app = new Hono().use((context, next) => {
    context.header("cache-control", "max-age=600");
    return serveStatic({ root: folder })(context, next);
  });
  const server = listen({ fetch: app.fetch, hostname: "127.0.0.1", port: 0, overrideGlobalObjects: false });
  await once(server, "listening");
  closers.push(() => server.close());
  staticUrl = `http://127.0.0.1:${server.address().port}/tools/chatc/`;
  return staticUrl;
}

/** Pages with no options of their own are tabs of one window, which saves a process and compiling the scripts again. */
export async function open({ url = "", state = null, script = null, onRequest = null, ...options } = {}) {
  const [address, launched] = await Promise.all([url || staticSite(), browser ?? launch()]);
  browser = launched;
  shared ??= await browser.newContext();
  const page = await (Object.keys(options).length ? browser.newPage(options) : shared.newPage());
  if (script) await page.addInitScript(script);
  if (onRequest) page.on("request", onRequest);
  const errors = [];
  page.on("pageerror", (error) => errors.push(error.message));
  await page.goto(address + (state ? linkTo({ ...DEFAULT_STATE, ...state }) : ""));
  const box = (name) => page.getByRole("textbox", { name, exact: true });
  const press = (name, role = "button") => page.getByRole(role, { name, exact: true }).first().click();
  const sees = (text) => page.getByText(text).first().waitFor();
  const shows = (name, text) => box(name).filter({ hasText: text }).waitFor();
  async function load(source, form = "source") {
    await page.getByRole("form", { name: form, exact: true }).getByRole("combobox").fill(source);
    await page.keyboard.press("Enter");
  }
  async function dropAll(files, target = "Request") {
    const dataTransfer = await page.evaluateHandle(
      (entries) => {
        const transfer = new DataTransfer();
        for (const [name, base64] of entries)
          transfer.items.add(new File([Uint8Array.from(atob(base64), (one) => one.charCodeAt(0))], name));
        return transfer;
      },
      Object.entries(files).map(([name, bytes]) => [name, Buffer.from(bytes).toString("base64")]),
    );
    await box(target).dispatchEvent("drop", { dataTransfer });
  }
  const drop = (name, bytes) => dropAll({ [name]: bytes });
  return { page, dropAll, errors, box, press, sees, shows, load, drop, tab: (name) => press(name, "tab") };
}

export const closePages = () =>
  Promise.all((browser?.contexts() ?? []).flatMap((context) => context.pages().map((page) => page.close())));

export async function closeAll() {
  await Promise.all([browser?.close(), ...closers.splice(0).map((close) => close())]);
  [browser, shared, staticUrl] = [null, null, ""];
}
