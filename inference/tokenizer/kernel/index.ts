// The tokenizer's inner loops. This folder is written in the part of TypeScript that AssemblyScript shares, over one
// flat memory, so it runs as JavaScript and the build compiles it to WebAssembly.
export { admit, clearCache, countIn, findText, idsIn, openCache } from "./cache.ts";
export { addJoins, endOfPiece, finishCuts, readEdges, startCuts } from "./cut.ts";
export { indexMerges, mergeSymbols } from "./merge.ts";
export { scan, startScan } from "./scan.ts";
export { spell } from "./text.ts";
export { encodeWords, startWords } from "./words.ts";
