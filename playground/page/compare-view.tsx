import type { JSX } from "preact";
import type { Cause } from "../../authoring/diff/diff.ts";
import { specialTokensOf } from "../worker/draft.ts";
import { Editor } from "./editor.tsx";
import { Changes, FaultNote, Hint } from "./parts.tsx";
import { layOutRequest } from "./samples.ts";
import { SourceForm } from "./source-form.tsx";
import { SpecialTokens, UnsetNote } from "./special-tokens.tsx";
import type { Store } from "./store.ts";
import { useLatest, type Workbench } from "./use-workbench.ts";

function CauseItem({ cause, store }: { cause: Cause; store: Store }): JSX.Element {
  const { a, b, changes, maskChanges, request, count } = cause;
  return (
    <li>
      In {count} of them.{" "}
      <button
        type="button"
        class="link"
        onClick={() => store.replace("Use the smallest", { request: layOutRequest(request), adapts: false })}
      >
        Use the smallest
      </button>
      {changes ? (
        <Changes changes={changes} />
      ) : (
        <p>
          Only the {"error" in a ? "first" : "second"} fails: {Object(a).error ?? Object(b).error}
        </p>
      )}
      {maskChanges && (
        <>
          <p>The masks differ. The text that each trains:</p>
          <Changes changes={maskChanges} />
        </>
      )}
    </li>
  );
}

export function CompareView({ store, workbench }: { store: Store; workbench: Workbench }): JSX.Element {
  const { state, update } = store;
  const { template, other, request, adapts, specialTokens, otherTokens } = state;
  const inputs = [template, other, request, adapts, specialTokens, otherTokens];
  const [result] = useLatest(workbench, "compare", other ? state : undefined, inputs);
  // Of the second template's analysis only the variables are wanted, which no request changes.
  const alone = { ...state, template: other, specialTokens: {}, request: "[]", reply: "" };
  const [second] = useLatest(workbench, "analyze", other ? alone : undefined, [other]);
  const variables = second && "variables" in second ? second.variables : [];
  const tokens = { store, field: "otherTokens", tokens: specialTokensOf(state, "other"), variables } as const;

  function outcome(): JSX.Element {
    if (!other) return <Hint>Load, drop or paste a second template here, or start from a copy of the first.</Hint>;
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
            <CauseItem key={index} cause={cause} store={store} />
          ))}
        </ol>
      </>
    );
  }

  return (
    <>
      <div class="row">
        <SourceForm name="second-source" onLoad={(source) => workbench.load(source, "other")} />
        <button
          type="button"
          onClick={() => store.replace("Copy the first", { other: template, otherTokens: specialTokens })}
        >
          Copy the first
        </button>
      </div>
      <Editor label="Second template" language="jinja" value={other} onChange={(text) => update({ other: text })} />
      {other && <SpecialTokens {...tokens} />}
      {other && <UnsetNote {...tokens} workbench={workbench} />}
      <section aria-label="Difference">{outcome()}</section>
    </>
  );
}
