// The addresses at the start of a kernel's memory, where its host leaves settings and finds results.

export const NONE = -1;
/** The most symbols that are merged at once. A longer word goes back to the host. */
export const WINDOW = 4096;
/** A call returns once it has written this many ids. WebAssembly gets its optimized code only between calls. */
export const BLOCK_IDS = 4096;
export const BATCH_BYTES = 2048;

// Settings.
export const SEED = 4;
export const IS_BYTE_LEVEL = 8;
/** The unit that a space is read as. */
export const SPACE_AS = 12;
export const WORD_CACHE = 16;
/** The tables of a `SpellingMap`, if a word that is a token is taken whole. */
export const TOKEN_SLOTS = 20;
export const TOKEN_MASK = 24;
export const TOKEN_RECORDS = 28;
/** By rank, three ids: the left, the right, and the token that they make. */
export const TRIPLES = 32;
export const MERGE_SLOTS = 36;
export const MERGE_BITS = 40;
export const PARTNERS = 44;
/** If there are any, they rank a merge by the id that it makes. */
export const TOKEN_RANKS = 48;
export const CAN_CUT = 52;

// How far `encodeWords` has come.
export const NEXT_END = 56;
export const LAST_END = 60;
export const NEXT_BYTE = 64;
export const WORD_END = 68;
export const NEXT_KEY = 72;
export const LAST_KEY = 76;
export const ID_COUNT = 80;

// Tables and buffers.
export const MASKS = 128;
/** By byte, the unit that spells it in a vocabulary of bytes. */
export const LETTERS = 512;
export const LONE_KEY = 1024;
export const BATCH = 2048;
export const MEETINGS = BATCH + BATCH_BYTES;
export const ASCII_CUTS = MEETINGS + 2048;
export const SPELLING = ASCII_CUTS + 16384;
export const SYMBOLS = SPELLING + 2 * WINDOW;
/** A block may end with a word of `WINDOW` ids. */
export const OUTPUT = SYMBOLS + 32 * WINDOW;
/** The id of each token that is one UTF-16 unit. All are `NONE` where a character's place changes its token. */
export const UNIT_IDS = OUTPUT + 4 * (BLOCK_IDS + WINDOW + 16);
export const JOINS = UNIT_IDS + 0x40000;
export const RECENT_PAIRS = JOINS + 0x40000;
export const RECENT_BITS = 15;
export const FIXED_BYTES = RECENT_PAIRS + (16 << RECENT_BITS);
