import type { Diagnostic } from "./finding.ts";
import type { Subject } from "./subject.ts";

export function maskDiagnostics(_subject: Subject): Diagnostic[] {
  return [];
}
