export const ERROR_CODES = [
  'INVALID_INPUT',
  'LIMIT',
  'MISMATCH',
  'PROTOCOL',
  'CONNECTION',
  'TIMEOUT',
  'ABORTED',
  'UNAUTHORIZED',
  'QUOTA',
  'VERIFICATION',
  'CORRUPT',
  'UNSUPPORTED',
] as const;

export type PsiErrorCode = (typeof ERROR_CODES)[number];

const BRAND = Symbol.for('veilset.PsiError');

/** Every failure that veilset reports. Its message never holds an item, a label or a key. */
export class PsiError extends Error {
  override readonly name: 'PsiError' = 'PsiError';
  readonly code: PsiErrorCode;
  /** The position of the offending input. */
  declare readonly index?: number;
  /** With `QUOTA`, or a busy server's `LIMIT`: the seconds to wait. */
  declare readonly retryAfter?: number;

  constructor(
    code: PsiErrorCode,
    message: string,
    { index, retryAfter, cause }: { index?: number; retryAfter?: number; cause?: unknown } = {},
  ) {
    super(message, cause === undefined ? undefined : { cause });
    this.code = code;
    if (index !== undefined) this.index = index;
    if (retryAfter !== undefined) this.retryAfter = retryAfter;
    Object.defineProperty(this, BRAND, { value: true });
  }

  /** An application may load both the ESM and the CommonJS copy. Either recognises the other's errors. */
  static override [Symbol.hasInstance](value: unknown): boolean {
    return typeof value === 'object' && value !== null && BRAND in value;
  }
}

/** The error for an aborted signal. A signal that we aborted ourselves carries its own. */
export function abortError(signal: AbortSignal): PsiError {
  if (signal.reason instanceof PsiError) return signal.reason;
  return new PsiError('ABORTED', 'The operation was aborted.', { cause: signal.reason });
}

const local = /* @__PURE__ */ new WeakSet<PsiError>();

/** Marks what the caller's own code threw. It may be an error of a run with someone else, and no peer's business. */
export function keepLocal(error: unknown): unknown {
  if (error instanceof PsiError) local.add(error);
  return error;
}

export const isLocal = (error: PsiError): boolean => local.has(error);
