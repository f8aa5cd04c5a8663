// Ferret's instances of learning parity with regular noise. The kernels hold the same numbers.
//
// An iteration has 2,392,064 samples, with ten places a sample and one noisy sample in each 2,048.
// docs/internals/silent-ot.md gives the attacks by which the dimension is chosen.

export const TREE_DEPTH = 11;

/** A group is four trees, each with one noisy leaf. */
export const GROUP_OTS = 4 << TREE_DEPTH;
/** A tree takes a block for each level, and one for each of the four ways that it fans out at last. */
export const GROUP_MESSAGE_BYTES = 4 * (TREE_DEPTH + 4) * 16;
export const ITERATION_GROUPS = 292;

/** SoftSpokenOT's setting for the first base. */
export const BASE_FIELD_BITS = 4;

export interface Instance {
  /** The secret has 2^secretBits places. */
  readonly secretBits: number;
  /** What an iteration consumes: the secret, and one OT for each level of each tree. */
  readonly baseOts: number;
  /** An iteration hands out this many groups. The others are the next one's base. */
  readonly usableGroups: number;
}

function instanceOf(secretBits: number): Instance {
  const baseOts = 2 ** secretBits + ITERATION_GROUPS * 4 * TREE_DEPTH;
  return { secretBits, baseOts, usableGroups: ITERATION_GROUPS - Math.ceil(baseOts / GROUP_OTS) };
}

/** The best known attack takes an estimated 2^150 steps. */
export const INSTANCE: Instance = /* @__PURE__ */ instanceOf(18);
/** The only one that the first release has. The same attack takes an estimated 2^83 to 2^97 steps. */
export const WEAK_INSTANCE: Instance = /* @__PURE__ */ instanceOf(17);
