// The playground in Chromium. A test file shares one browser and one static site, and ends them with `closeAll`.
import { once } from "node:events";
import { join } from "node:path";
import { preview } from "vite";
import { linkTo } from "../../playground/page/link.ts";
import { DEFAULT_STATE } from "../../playground/page/state.ts";
import { CLI, chatc, startNode } from "../cli/chatc.ts";
import { launch } from "./browser.ts";
import { folderWith } from "./hub.ts";

const closers = [];
let browser = null;
let staticUrl = "";

export async function serve(args = [], env = {}) {
  const child = startNode([CLI, "playground", ...args, "--port", "0"], { env });
  closers.push(() => child.kill());
  return /http\S+/.exec(String((await once(child.stdout, "data"))[0]))[0];
}

/** In a folder of a server that sends no special header. */
export async function staticSite() {
  if (staticUrl) return staticUrl;
  const folder = folderWith();
  await chatc(["playground", "--write", join(folder, "dist/tools/chatc")]);
  const server = await preview({
    root: folder,
    configFile: false,
    logLevel: "silent",
    appType: "mpa",
    preview: { host: "127.0.0.1", port: 0 },
  });
  closers.push(() => server.close());
  staticUrl = `${server.resolvedUrls.local[0]}tools/chatc/`;
  return staticUrl;
}

export async function open({ url = "", state = null, ...options } = {}) {
  browser ??= await launch();
  const context = await browser.newContext(options);
  const page = await context.newPage();
  const [requests, errors] = [[], []];
  context.on("request", (request) => requests.push(request.url()));
  page.on("pageerror", (error) => errors.push(error.message));
  await page.goto((url || (await staticSite())) + (state ? linkTo({ ...DEFAULT_STATE, ...state }) : ""));
  const box = (name) => page.getByRole("textbox", { name, exact: true });
  const press = (name, role = "button") => page.getByRole(role, { name, exact: true }).first().click();
  const sees = (text) => page.getByText(text).first().waitFor();
  const shows = (name, text) => box(name).filter({ hasText: text }).waitFor();
  async function load(source, form = "source") {
    await page.getByRole("form", { name: form, exact: true }).getByRole("combobox").fill(source);
    await page.keyboard.press("Enter");
  }
  async function drop(name, bytes) {
    const dataTransfer = await page.evaluateHandle(
      ([name, bytes]) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([new Uint8Array(bytes)], name));
        return transfer;
      },
      [name, [...Buffer.from(bytes)]],
    );
    await box("Request").dispatchEvent("drop", { dataTransfer });
  }
  return { page, requests, errors, box, press, sees, shows, load, drop, tab: (name) => press(name, "tab") };
}

export async function closeAll() {
  await Promise.all([browser?.close(), ...closers.splice(0).map((close) => close())]);
  [browser, staticUrl] = [null, ""];
}
