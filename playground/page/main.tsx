import { render } from "preact";
import { App } from "./app.tsx";
import { readLink } from "./link.ts";
import { DEFAULT_STATE, type Start } from "./state.ts";

const start: Start = await fetch("./start.json")
  .then((response) => response.json())
  .catch(() => ({}));
const linked = await readLink(location.hash, start).catch(() => "broken" as const);
const state = typeof linked === "object" ? linked : { ...DEFAULT_STATE, ...start.state };
const notice =
  linked === "broken" ? "This link is cut short or damaged, so an example is shown. Ask for it again." : "";
const root = document.getElementById("app") as HTMLElement;
root.replaceChildren();
render(<App initial={state} start={start} notice={notice} />, root);
// The page changes its own address without this event, so it comes from another link.
addEventListener("hashchange", () => location.reload());
