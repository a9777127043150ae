export const CONTROL_MODES = ["parse", "escape", "reject"] as const;

/** What becomes of a control token in request data: it is that token, it is plain text, or it is an error. */
export type ControlTokens = (typeof CONTROL_MODES)[number];
