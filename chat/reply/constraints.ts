/** XGrammar's structural tag. */
export interface StructuralTag {
  type: "structural_tag";
  format: { type: string; [field: string]: unknown };
}
