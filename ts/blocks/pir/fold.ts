// The sender's last steps: the ciphertexts of columns, and then of parts, are folded into the wanted one.
import { pirFold, pirRound } from '#kernels/pirsender';
import type { Region, Run } from '../../runtime/index.ts';
import { expand, type Query, tablesOf } from './expand.ts';
import { inTurn } from './turns.ts';

/** One page's ciphertext before it is rounded. */
export const NODE_BYTES = pirFold.bytes('root', { pages: 1 });

/** Folds one query's columns as they are scanned, in any order. It holds a few ciphertexts for each level. */
export class FoldTree {
  readonly #gates: Region;
  readonly #columns: number;
  /** Nodes that wait for their siblings, by level and index. */
  readonly #unpaired = new Map<string, Uint8Array>();

  constructor(gates: Region, columns: number) {
    this.#gates = gates;
    this.#columns = columns;
  }

  /** Takes the fold of the 2^level columns from `index` * 2^level on. The last one to come yields the root. */
  async add(run: Run, level: number, index: number, node: Uint8Array): Promise<Uint8Array | undefined> {
    if (2 ** level >= this.#columns) return node;
    if ((index ^ 1) * 2 ** level >= this.#columns) return this.add(run, level + 1, index >> 1, node);
    const siblingKey = `${level} ${index ^ 1}`;
    const sibling = this.#unpaired.get(siblingKey);
    if (!sibling) {
      this.#unpaired.set(`${level} ${index}`, node);
      return undefined;
    }
    this.#unpaired.delete(siblingKey);
    const { root } = await pirFold(run, {
      tables: await tablesOf(run),
      gates: this.#gates.at(pirFold.bytes('gates', { bits: level })),
      bits: 1,
      nodes: index % 2 === 0 ? [node, sibling] : [sibling, node],
      columns: 2,
      pages: node.length / NODE_BYTES,
    });
    return this.add(run, level + 1, index >> 1, root);
  }
}

/** Of one query's roots in every part, gives that of the part which its top column bits name. */
export async function foldParts(run: Run, query: Query, roots: readonly Uint8Array[]): Promise<Uint8Array> {
  return roots.length === 1 ? roots[0] : inTurn(run, () => foldUnderTopBits(run, query, roots));
}

async function foldUnderTopBits(run: Run, query: Query, roots: readonly Uint8Array[]): Promise<Uint8Array> {
  const { columnBits, hiddenPartBits: bits } = query.shape;
  const { selectors, gates } = await expand(run, query, { blocks: 0, firstBit: columnBits - bits, bits });
  try {
    const tables = await tablesOf(run);
    const pages = roots[0].length / NODE_BYTES;
    return (await pirFold(run, { tables, gates, bits, nodes: roots, columns: roots.length, pages })).root;
  } finally {
    selectors.free();
    gates.free();
  }
}

/** The answer that goes to the client. Undefined if a root is no ciphertext. */
export async function roundRoots(run: Run, roots: readonly Uint8Array[]): Promise<Uint8Array | undefined> {
  const count = roots.reduce((bytes, root) => bytes + root.length, 0) / NODE_BYTES;
  const rounded = await pirRound(run, { roots, count });
  return rounded.ok ? rounded.answers : undefined;
}
