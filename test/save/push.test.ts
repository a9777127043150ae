import { test } from "uvu";
import * as assert from "uvu/assert";
import { addSave } from "../../cli/save.ts";
import { folderWith, withHub } from "../support/hub.ts";
import { chatcWith } from "../support/in-process.ts";
import { CONFIG, configWith, contentsOf, DEFAULT, named } from "./support.ts";

const chatc = chatcWith(addSave);
const remoteFiles = () => ({
  [CONFIG]: '{"remote": 1.0, "chat_template": "old"}',
  "chat_template.json": '{"chat_template": "old"}',
  [named("tool_use")]: "old tools",
  "README.md": "Read me",
});
const localFiles = { [CONFIG]: configWith({ default: "new é", rag: "R" }, { local: true }) };

async function push(hub, env = {}, id = hub.id) {
  hub.token = "secret";
  const folder = folderWith(localFiles);
  const result = await chatc(["save", folder, folder, "--push", id], {
    env: { ...hub.env, HF_TOKEN: "secret", ...env },
  });
  return { ...result, local: contentsOf(folder) };
}

test("one commit brings the templates, and edits the repository's own config", () =>
  withHub(remoteFiles(), async (hub) => {
    const before = hub.commit;
    const { status, stdout, stderr } = await push(hub);
    assert.equal([status, stdout], [0, `${hub.env.HF_ENDPOINT}/acme/tiny/commit/${hub.commit}\n`]);
    assert.equal(hub.files, {
      [CONFIG]: '{"remote": 1.0}',
      "README.md": "Read me",
      [DEFAULT]: "new é",
      [named("rag")]: "R",
    });
    assert.match(stderr, new RegExp(`"tool_use" in .* is kept in commit ${before}`));
    assert.match((await push(hub)).stderr, "acme/tiny is up to date");
    assert.is(hub.requests.filter(({ url }) => url?.includes("/commit/")).length, 1);
  }));

test("a push that can't start leaves the folder as it was", () =>
  withHub(remoteFiles(), async (hub) => {
    const cases: [object, string, RegExp][] = [
      [{ HF_TOKEN: "" }, hub.id, /set HF_TOKEN/],
      [{ HF_TOKEN: "wrong" }, hub.id, /HF_TOKEN must have write access/],
      [{ HF_HUB_OFFLINE: "1" }, hub.id, /HF_HUB_OFFLINE is set/],
      [{}, "acme/other", /The model must exist/],
      [{}, "../tiny", /takes a Hub id/],
    ];
    for (const [env, id, reason] of cases) {
      const { status, stderr, local } = await push(hub, env, id);
      assert.equal([status, local], [1, localFiles]);
      assert.match(stderr, reason);
    }
  }));

test("a commit that the Hub refuses is a failure, and someone else's is never overwritten", async () => {
  for (const [fault, reason] of [
    ["read only", /No write access/],
    ["moved on", /A commit has happened since/],
  ] as const) {
    await withHub(remoteFiles(), async (hub) => {
      hub.fault = fault;
      const { status, stdout, stderr } = await push(hub);
      assert.equal([status, stdout, hub.files[CONFIG]], [1, "", remoteFiles()[CONFIG]]);
      assert.match(stderr, reason);
      assert.not.match(stderr, "secret");
    });
  }
});

test.run();
