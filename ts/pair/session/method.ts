// Which methods may run, and which of them does.
import { quickest } from '../../blocks/cost.ts';
import { PsiError } from '../../runtime/index.ts';
import type { Agreement, Method, OperationSpec, Sizes } from './types.ts';

export const AUTO = 'auto';

export type Methods<Agreed> = Readonly<Record<string, Method<Agreed>>>;

/** What the two greetings say about methods. */
interface Wishes {
  /** Each side's `method`. */
  readonly asked: readonly string[];
  readonly peerKnows: readonly string[];
  /** Whether neither side could bias the seed. */
  readonly hasFairSeed: boolean;
  /** Whether either side set `security: 'malicious'`. */
  readonly demandsMalicious: boolean;
}

/** Sizes are public, so both sides know when there is nothing to compute. */
export function eitherIsEmpty({ senderSize, receiverSize }: Sizes): boolean {
  return senderSize === 0 || receiverSize === 0;
}

export function methodNames<Agreed>({ methods, namedOnly }: OperationSpec<Agreed>): string[] {
  return Object.keys({ ...methods, ...namedOnly });
}

/** Refuses an operation, or a method that was named, unless it holds against a peer that deviates. */
export function requireMalicious<Agreed>({ name, methods }: OperationSpec<Agreed>, named = AUTO): void {
  const strong = Object.keys(methods).filter((method) => methods[method].security === 'malicious');
  if (named === AUTO ? strong.length > 0 : strong.includes(named)) return;
  const [subject, advice] =
    strong.length === 0
      ? [`The operation ${name}`, 'Only an intersection offers that.']
      : [`The method '${named}'`, `Leave "method" out, or name '${strong.join("' or '")}'.`];
  throw new PsiError(
    'MISMATCH',
    `${subject} holds only against a peer that follows the protocol, and one side asks for the security 'malicious'. ${advice}`,
  );
}

/** The methods that may run, given what each side asked for and those that the peer's release has. */
export async function candidateMethods<Agreed>(
  spec: OperationSpec<Agreed>,
  { asked, peerKnows, hasFairSeed, demandsMalicious }: Wishes,
): Promise<Methods<Agreed>> {
  const { methods, namedOnly = {} } = spec;
  const named = asked.find((name) => name !== AUTO);
  const isKnown = named === undefined || methodNames(spec).includes(named);
  if (demandsMalicious && isKnown) requireMalicious(spec, named);

  const loaded = named !== undefined &&
    Object.hasOwn(namedOnly, named) && { [named]: await namedOnly[named]() };
  const candidates = Object.entries({ ...methods, ...loaded })
    .filter(([name]) => peerKnows.includes(name) && (named === undefined || name === named))
    .filter(([, { security }]) => (security === 'malicious' ? hasFairSeed : !demandsMalicious));
  if (candidates.length === 0) {
    throw new PsiError(
      'MISMATCH',
      'One side lacks the method that the other needs. Upgrade the older veilset.',
    );
  }
  if (candidates[0][1].bothMustName && asked.includes(AUTO)) {
    throw new PsiError('MISMATCH', `The method '${named}' runs only if both sides name it.`);
  }
  return Object.fromEntries(candidates);
}

/** Those of the candidates that take sets of this size. */
export function methodsThatFit<Agreed>(candidates: Methods<Agreed>, size: number): string[] {
  const names = Object.keys(candidates);
  const fitting = names.filter((name) => size <= candidates[name].maxItems);
  if (fitting.length > 0) return fitting;
  const most = Math.max(...names.map((name) => candidates[name].maxItems));
  const subject = names.length === 1 ? `The method '${names[0]}'` : 'This operation';
  throw new PsiError(
    'LIMIT',
    `${subject} takes at most ${most} distinct keys a side, but one side has ${size}. Split the sets${names.length === 1 ? ', or use another method' : ''}.`,
  );
}

/** Those of the candidates that can do what the two sides announced. */
export function ableMethods<Agreed>(
  spec: OperationSpec<Agreed>,
  candidates: string[],
  agreement: Agreement<Agreed>,
): string[] {
  const isAble = (name: string): boolean => spec.lacking?.(name, agreement) === undefined;
  if (candidates.some(isAble)) return candidates.filter(isAble);
  const lacking = spec.lacking?.(candidates[0], agreement);
  const others = Object.keys(spec.methods).filter(isAble);
  throw new PsiError(
    'MISMATCH',
    agreement.peerIsFirstRelease
      ? `One side's release cannot pair with ${lacking}. Upgrade the older veilset.`
      : `The method '${candidates[0]}' cannot pair with ${lacking}. Leave "method" out, or name '${others.join("' or '")}'.`,
  );
}

export function cheapestMethod<Agreed>(
  methods: Methods<Agreed>,
  candidates: string[],
  agreement: Agreement<Agreed>,
): string {
  return quickest(candidates, agreement.bandwidth, (name) => methods[name].cost(agreement));
}
