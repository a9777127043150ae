import { buffer } from "node:stream/consumers";
import { reasonOf } from "../../sources/disk.ts";
import type { Files } from "../../sources/files.ts";
import type { HubFile } from "../../sources/hub-cache.ts";
import { commitChanges, download, fetchListing } from "../../sources/hub-client.ts";
import { offlineVariable, readSettings } from "../../sources/hub-settings.ts";
import { HUB_ID } from "../../sources/names.ts";
import type { Plan } from "./plan.ts";

export interface Repository extends Files {
  /** The commit that its files are read from. */
  parent: string;
  /** Makes all the changes in one commit, and returns that commit's address. */
  apply(plan: Plan): Promise<string>;
}

export async function openRepository(id: string): Promise<Repository> {
  if (!HUB_ID.test(id) || !id.includes("/")) throw new Error(`--push takes a Hub id such as user/model, not "${id}"`);
  const offline = offlineVariable();
  if (offline) throw new Error(`Cannot push to ${id}: ${offline} is set`);
  const settings = await readSettings("write");
  if (!settings.token) throw new Error(`Cannot push to ${id}: set HF_TOKEN to a token with write access`);

  function fail(cause: unknown): never {
    const { statusCode: status = 0 } = cause as { statusCode?: number };
    const hint = [401, 403, 404].includes(status) ? ". The model must exist, and HF_TOKEN must have write access." : "";
    throw new Error(`Cannot push to ${id} at ${settings.hubUrl}: ${reasonOf(cause)}${hint}`, { cause });
  }

  const { commit: parent, files } = await fetchListing(id, "main", settings).catch(fail);
  const find = (name: string): HubFile => files.find((file) => file.name === name) as HubFile;
  return {
    label: id,
    parent,
    list: () => files.map((file) => file.name),
    read: async (name, range = [0, find(name).size]) =>
      (await buffer(download(id, parent, find(name), settings)).catch(fail)).subarray(...range),
    apply: (plan) => commitChanges(id, { ...plan, title: "Update the chat template", parent }, settings).catch(fail),
  };
}
