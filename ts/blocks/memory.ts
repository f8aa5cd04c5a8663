// Refusing work that would not fit, before it starts.
import { threadPlatform } from '#threads';
import { keepLocal, PsiError } from '../runtime/index.ts';

/** What to assume where the platform does not say how much memory there is. */
const ASSUMED_BYTES = 4e9;

export function availableBytes(): number {
  return threadPlatform.freeMemory() ?? ASSUMED_BYTES;
}

/** `work` is the subject of the error's sentence. How much is free is no business of a peer's. */
export function requireMemory(needed: number, work: string, advice: string): void {
  const available = availableBytes();
  if (needed <= available) return;
  const megabytes = (bytes: number): string => `${Math.ceil(bytes / 1e6)} MB`;
  const problem = `${work} needs about ${megabytes(needed)} of memory, and ${megabytes(available)} is free.`;
  throw keepLocal(new PsiError('LIMIT', `${problem} ${advice}`));
}

/** Wipes arrays that own their buffers, and gives the memory up, whoever still refers to them. */
export function discard(...arrays: (Uint8Array | Uint32Array)[]): void {
  for (const array of arrays) structuredClone(array.fill(0), { transfer: [array.buffer] });
}
