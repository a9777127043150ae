// What a caller may ask of a reply, in OpenAI's shapes.

export type ToolChoice = "none" | "auto" | "required" | { type: "function"; function: { name: string } };

export type ResponseFormat =
  | { type: "text" | "json_object" }
  | {
      type: "json_schema";
      json_schema: { name?: string; description?: string; schema?: object; strict?: boolean | null };
    };

export interface Constraints {
  /** Under "auto", the default, text is free until the model opens a call, which then fits one of the tools. */
  toolChoice?: ToolChoice;
  /** What the reply's text must be. Reasoning stays free before it. */
  responseFormat?: ResponseFormat;
  /** False allows one call at most. */
  parallelToolCalls?: boolean;
}

/** XGrammar's structural tag. */
export interface StructuralTag {
  type: "structural_tag";
  format: { type: string; [field: string]: unknown };
}
