/** One line of a table in bench/results. */
export interface Row {
  name: string;
  measured: string;
  /** The goal in words, and whether this run met it. Both are printed, and not recorded. */
  target?: string;
  met?: boolean;
}

export interface Context {
  /** Tiny sizes, only to see that the suite works. Its figures are never recorded. */
  quick: boolean;
  report(row: Row): void;
}

/** What each file under bench/suites exports as `suite`. */
export interface Suite {
  title: string;
  /** How the figures are taken, in a few sentences of Markdown. */
  method: string;
  /** It takes many minutes, so it runs only when named, or with --full. */
  long?: boolean;
  run(context: Context): Promise<void>;
}
