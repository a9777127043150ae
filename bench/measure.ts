/** A file in measures/ exports one of these as `measure`, and is found by its name. */
export type Measure = (settings: Settings) => Promise<Report>;

export interface Settings {
  /** A folder with templates/ and workloads.json. */
  corpus: string;
  /** Parts of names: only the templates and workloads that hold one are timed. */
  templates?: string[];
  workloads?: string[];
  /** Folders with a tokenizer.json, which `tokenize` adds to the corpus's, and `unseen` and `masks` take in their place. */
  tokenizers?: string[];
  /** How many turns each contender gets. The median turn counts. */
  rounds: number;
  /** Whether Python transformers takes part. */
  python: boolean;
}

export interface Report {
  title: string;
  /** How the figures were taken, in a few sentences. */
  method: string;
  /** The first row is the heading. */
  table: string[][];
  /** The figures to remember, a sentence each. */
  findings: string[];
  chart?: Chart;
}

export interface Chart {
  title: string;
  /** Each value is a ratio. */
  bars: { label: string; value: number; ours: boolean }[];
}
