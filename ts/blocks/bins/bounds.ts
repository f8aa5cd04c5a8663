/**
 * A load that none of `bins` bins exceeds but with probability 2^-bits, if each expects `mean` items.
 * This is Chernoff's bound, which holds for items that are drawn without replacement too.
 */
export function loadBound(mean: number, bins: number, bits: number): number {
  const logChance = (load: number): number => load - mean + load * Math.log(mean / load);
  let excluded = Math.floor(mean + Math.sqrt(mean)) + 1;
  while (logChance(excluded) + Math.log(bins) > -bits * Math.LN2) excluded++;
  return excluded - 1;
}
