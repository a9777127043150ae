// The Responses API's kinds of tools, as the one flat list of functions that a template takes, and the way back.

import { describePath } from "../../chat/model/chat.ts";
import { viewOf } from "../../runtime/values/fields.ts";
import type { Path } from "../../runtime/values/origin.ts";
import { badField } from "../api-error.ts";
import { type Body, withoutNulls } from "../body.ts";
import { functionOfCustom, readText } from "../custom-tools.ts";

/** A tool as the client knows it. */
export interface ClientTool {
  type: "function" | "custom" | "tool_search";
  name: string;
  namespace?: string;
}

interface Entry extends ClientTool {
  /** The function's description, parameters and strictness. */
  definition: Body;
  path: string;
}

/** Codex groups the tools that have no namespace under this one. */
const DEFAULT_NAMESPACE = "functions";
/** A namespace is repeated in the name of each of its tools. */
const LONGEST_NAMESPACE = 256;
/** A tool's type goes into the log, so it must be a plain word. */
const TYPE = /^[a-z][a-z0-9_]{0,63}$/;

const ownNamespace = (namespace: unknown): string | undefined =>
  typeof namespace === "string" && namespace && namespace !== DEFAULT_NAMESPACE ? namespace : undefined;
const keyOf = (name: unknown, namespace: unknown): string => `${JSON.stringify(ownNamespace(namespace))} ${name}`;
const prefixOf = (namespace: string): string => (namespace.endsWith("__") ? namespace : `${namespace}__`);

/** The others are run by OpenAI, or have a definition that only its models know. */
export function isOffered(tool: unknown): boolean {
  const { type, execution } = viewOf(tool);
  return type === "tool_search"
    ? execution === "client"
    : type === "function" || type === "custom" || type === "namespace";
}

export class Tools {
  /** The types of the tools that the model isn't offered. */
  readonly ignored = new Set<string>();
  /** By namespace and name. A tool that is defined again keeps its place. */
  private readonly entries = new Map<string, Entry>();
  private readonly namespaceDescriptions = new Map<string, string>();
  /** The name that the model sees for each key, and the key for each such name. */
  private readonly flatNames = new Map<string, string>();
  private readonly keys = new Map<string, string>();

  /** Returns the names that the model sees for these tools. */
  add(tools: unknown, path: Path): string[] {
    const added = this.read(tools, describePath(path));
    // A tool outside any namespace has the first claim to its name.
    for (const { name, namespace } of added) if (!ownNamespace(namespace)) this.flatName(name);
    for (const entry of added) this.entries.set(keyOf(entry.name, entry.namespace), entry);
    return added.map(({ name, namespace }) => this.flatName(name, namespace));
  }

  private read(tools: unknown, listPath: string, namespace?: string): Entry[] {
    if (!Array.isArray(tools)) badField(listPath, "must be a list");
    return tools.flatMap((tool, index): Entry[] => {
      const path = `${listPath}[${index}]`;
      const { type, description, parameters, strict } = viewOf(tool);
      if (typeof type !== "string" || !TYPE.test(type)) badField(`${path}.type`, 'must be a type such as "function"');
      if (!isOffered(tool)) {
        this.ignored.add(type);
        return [];
      }
      const name = type === "tool_search" ? type : readText(tool, "name", path);
      const text = readText(tool, "description", path, "");
      if (type !== "namespace") {
        const definition = type === "custom" ? functionOfCustom(tool, path) : { description, parameters, strict };
        return [{ type: type as Entry["type"], name, namespace, definition, path }];
      }
      if (namespace !== undefined) badField(path, "is not supported: a namespace can't hold another", "unsupported");
      if (name.length > LONGEST_NAMESPACE) badField(`${path}.name`, `must be at most ${LONGEST_NAMESPACE} characters`);
      if (text) this.namespaceDescriptions.set(name, text);
      return this.read(viewOf(tool).tools, `${path}.tools`, name);
    });
  }

  /** Two tools never share one, even where `a__b` has `c` and `a` has `b__c`. */
  flatName(name: string, namespace?: string): string {
    const [key, own] = [keyOf(name, namespace), ownNamespace(namespace)];
    let flat = this.flatNames.get(key);
    if (flat !== undefined) return flat;
    const wanted = own ? prefixOf(own) + name : name;
    flat = wanted;
    for (let number = 2; this.keys.has(flat); number++) flat = `${wanted}_${number}`;
    this.flatNames.set(key, flat);
    this.keys.set(flat, key);
    return flat;
  }

  /** A name that is no tool's stays as it is, so that the client can tell the model so. */
  clientTool(flatName: string): ClientTool {
    const { type = "function", name = flatName, namespace } = this.entries.get(this.keys.get(flatName) ?? "") ?? {};
    return { type, name, namespace };
  }

  /** Where the request has the function that is at this place in `functions`. */
  pathAt(place: number): string | undefined {
    return [...this.entries.values()][place]?.path;
  }

  /** A namespace's description is told once, after that of its first tool. */
  get functions(): object[] {
    const untold = new Map(this.namespaceDescriptions);
    return Array.from(this.entries.values(), ({ name, namespace = "", definition }) => {
      const shared = untold.get(namespace);
      untold.delete(namespace);
      const subject = ownNamespace(namespace) ? `all ${prefixOf(namespace)} tools` : "these tools";
      const { description: own, parameters, strict } = definition;
      const description = shared ? `${own ? `${own}\n\n` : ""}About ${subject}: ${shared}` : own;
      const fields = { name: this.flatName(name, namespace), description, parameters, strict };
      return { type: "function", function: withoutNulls(fields) };
    });
  }

  /** Finds the tools that a `tool_choice` means: by namespace and name, by `namespace.name`, or by a name alone. */
  private finder(): (reference: unknown) => string[] {
    const meanings = new Map<string, string[]>();
    for (const { name, namespace } of this.entries.values()) {
      const words = namespace ? [`namespace ${namespace}`, `tool ${namespace}.${name}`, `tool ${name}`] : [];
      for (const word of words) {
        if (!meanings.has(word)) meanings.set(word, []);
        meanings.get(word)?.push(this.flatName(name, namespace));
      }
    }
    return (reference) => {
      const { type, namespace, function: named = reference } = viewOf(reference);
      const name = type === "tool_search" ? type : viewOf(named).name;
      if (typeof name !== "string") badField("tool_choice", "must give a tool's name");
      if (type === "namespace") return meanings.get(`namespace ${name}`) ?? [name];
      if (ownNamespace(namespace) || this.entries.has(keyOf(name, undefined)))
        return [this.flatName(name, ownNamespace(namespace))];
      return meanings.get(`tool ${name}`) ?? [name];
    };
  }

  /** In a chat's shape. Any value that names no tool is left for the plan to read or refuse. */
  chatChoice(choice: unknown): unknown {
    const { type, mode, tools } = viewOf(choice);
    const isCallable = (one: unknown): boolean =>
      viewOf(one).type === "tool_search" ? this.clientTool("tool_search").type === "tool_search" : isOffered(one);
    const named = (name: string): object => ({ type: "function", function: { name } });
    const among = (how: unknown, references: unknown[]): object => {
      // A name that stands for many tools is listed once, however often it is given.
      const names = [...new Set(references.map(this.finder()))].flat();
      if (references[0] === choice && names.length === 1) return named(names[0]);
      return { type: "allowed_tools", allowed_tools: { mode: how, tools: names.map(named) } };
    };
    if (type === "allowed_tools") return Array.isArray(tools) ? among(mode, tools.filter(isCallable)) : choice;
    if (isCallable(choice)) return among("required", [choice]);
    if (typeof type !== "string" || ["auto", "none", "any", "required", "tool"].includes(type)) return choice;
    const reason = 'chatc runs no tool itself. It must be one that the client runs, such as { type: "function", name }';
    return badField(
      "tool_choice",
      `has the type ${JSON.stringify(type)}, which is not supported: ${reason}`,
      "unsupported",
    );
  }
}
