/** The kernel as WebAssembly, in base64. scripts/build/kernel.mjs puts it here in a bundle. */
export const BINARY: string = "";
