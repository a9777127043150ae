import type { JSX } from "preact";
import type { Cause } from "../../authoring/diff/diff.ts";
import { Editor } from "./editor.tsx";
import { Changes, FaultNote, Hint } from "./parts.tsx";
import { layOutRequest } from "./samples.ts";
import { SourceForm } from "./source-form.tsx";
import type { State, Update } from "./state.ts";
import { useLatest, type Workbench } from "./use-workbench.ts";

function CauseItem({ cause, update }: { cause: Cause; update: Update }): JSX.Element {
  const { a, b, changes, request, count } = cause;
  return (
    <li>
      In {count} of them.{" "}
      <button type="button" class="link" onClick={() => update({ request: layOutRequest(request), adapts: false })}>
        Use the smallest
      </button>
      {changes ? (
        <Changes changes={changes} />
      ) : (
        <p>
          Only the {"error" in a ? "first" : "second"} fails: {Object(a).error ?? Object(b).error}
        </p>
      )}
    </li>
  );
}

export function CompareView({
  state,
  update,
  workbench,
}: {
  state: State;
  update: Update;
  workbench: Workbench;
}): JSX.Element {
  const { template, other, request, adapts, specialTokens } = state;
  const result = useLatest(workbench, "compare", other ? state : undefined, [
    template,
    other,
    request,
    adapts,
    specialTokens,
  ]);

  function outcome(): JSX.Element {
    if (!other) return <Hint>Load or paste a second template, or start from a copy of the first.</Hint>;
    if (!result) return <Hint>Comparing…</Hint>;
    if (result instanceof Error) return <pre class="fault">{result.message}</pre>;
    const { changes, fault, causes, differing, requests } = result;
    return (
      <>
        <h3>
          On this request: <del>only the first</del> <ins>only the second</ins>
        </h3>
        {fault && <FaultNote {...fault} />}
        {changes &&
          (changes.some((change) => change.in !== "both") ? (
            <Changes changes={changes} />
          ) : (
            <Hint>The prompts are the same.</Hint>
          ))}
        <h3>
          They differ on {differing} of {requests} generated requests
        </h3>
        <ol class="causes">
          {causes.map((cause, index) => (
            <CauseItem key={index} cause={cause} update={update} />
          ))}
        </ol>
      </>
    );
  }

  return (
    <>
      <div class="row">
        <SourceForm name="second-source" onLoad={(source) => workbench.load(source, "other")} />
        <button type="button" onClick={() => update({ other: template })}>
          Copy the first
        </button>
      </div>
      <Editor label="Second template" language="jinja" value={other} onChange={(text) => update({ other: text })} />
      <section aria-label="Difference">{outcome()}</section>
    </>
  );
}
