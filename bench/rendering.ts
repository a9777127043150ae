import type { Request, Template } from "../chat/index.ts";
import { readSources, readWorkloads } from "./corpus.ts";
import { type Contender, contender } from "./race.ts";

const WARMING_CALLS = 32;

/** A contender that goes round a workload's requests. */
export function rendering<T = Request>(name: string, render: (request: T) => string, requests: T[]): Contender {
  return contender(name, (number) => render(requests[number % requests.length]));
}

/** Compiles and runs every template, so that the helpers they share have seen every shape before any is timed. */
export function loadAll(corpus: string, compile: (source: string) => Template): Map<string, Template> {
  const templates = new Map(readSources(corpus).map(({ name, text }) => [name, compile(text)]));
  for (const { requests } of readWorkloads(corpus)) {
    for (const { apply } of templates.values()) {
      if (accepts(apply, requests[0])) rendering("warming", apply, requests).run(0, WARMING_CALLS);
    }
  }
  return templates;
}

/** Some templates refuse some chats, such as those with tools, through `raise_exception`. */
export function accepts(apply: Template["apply"], request: Request): boolean {
  try {
    apply(request);
    return true;
  } catch (error) {
    if ((error as { kind?: string }).kind === "raised") return false;
    throw error;
  }
}
