import type { Analysis } from "../worker/analysis.ts";
import type { State, Update } from "./state.ts";
import type { Model } from "./use-model.ts";
import type { Workbench } from "./use-workbench.ts";

/** What each view of the template's output is given. */
export interface ViewProps {
  analysis: Analysis;
  state: State;
  update: Update;
  workbench: Workbench;
  model: Model;
  /** Shows a line of the template. */
  onPoint(line: number | undefined): void;
}
