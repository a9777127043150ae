// A body of the Messages API, as the body of the chat that it stands for.

/** The chat's fields that have another name here. */
export const MESSAGE_FIELDS: Record<string, string> = {};
