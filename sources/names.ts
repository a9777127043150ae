// The ways in which a user names a source.

export const HUB_ID = /^(?!.*(?:--|\.\.))(?:\w[\w.-]*\/)?\w[\w.-]*$/;
export const FILE_NAME = /\.(?:jinja2?|j2|json|gguf|onnx|txt)$/i;
/** One GGUF file among a model's, as in `user/model:Q4_K_M`. A single letter before the colon is a drive. */
export const TAGGED = /^(.{2,}):([\w.-]+)$/;
