// The ledger: one line of JSON for each run, with its terms and outcome, and never a key or a result.
//
// A run's line is on the disk, with the ε that it spends, before the run starts. It is filled in later, by
// replacing the whole file, so that after a crash the ledger holds every debit and no torn line.
import { randomUUID } from 'node:crypto';
import { appendFile, chmod, readFile, stat } from 'node:fs/promises';
import { fileError, fileStamp, removeDeadDrafts, replaceFile } from '../../node/atomic-file.ts';
import { lockFile } from '../../node/file-lock.ts';
import type { PairTerms } from '../../pair/index.ts';
import { parseBound, scaleBound } from '../../pair/predicate/bound.ts';
import { ignore, PsiError, utf8 } from '../../runtime/index.ts';
import type { Context } from '../context.ts';
import { usage } from '../errors.ts';
import { jsonLine } from '../json.ts';

/** The decimals in which ε is added up. Floating point would refuse a third run of 0.1 on a budget of 0.3. */
const PLACES = 340;

export interface RunEntry {
  readonly operation: string;
  readonly role: string;
  /** What this side spends. */
  readonly epsilon?: number;
}

/** Runs `work`, which reports the terms once they are settled. */
export type Recorder = <T>(work: (onTerms: (terms: PairTerms) => Promise<void>) => Promise<T>) => Promise<T>;

interface Line {
  readonly text: string;
  readonly id?: unknown;
  readonly epsilon?: number;
}

function parseLine(text: string): Line | undefined {
  try {
    const { operation, id, epsilon = 0 } = JSON.parse(text);
    return typeof operation === 'string' && Number.isFinite(epsilon) && epsilon >= 0
      ? { text, id, epsilon }
      : undefined;
  } catch {
    return undefined;
  }
}

/** A line that cannot be read may be a debit, and a file of such lines is not ours to replace. */
async function readLedger(path: string): Promise<Line[]> {
  const content = await readFile(path, 'utf8').catch((error) =>
    Promise.reject(fileError(error, 'read', path)),
  );
  return content.split('\n').flatMap((text, at) => {
    if (text.trim() === '') return [];
    const line = parseLine(text.trim());
    if (line) return [line];
    throw usage(
      `${path}, line ${at + 1}: this is no entry of a ledger. Repair the line, or name another file.`,
    );
  });
}

const TAKE_TURN_AGAIN = new Error('Another writer took the lock for a dead one.');

/** Writes the line of run `id`, which `describe` may base on those of the other runs. */
async function writeLine(path: string, id: string, describe: (others: Line[]) => object): Promise<void> {
  const unlock = await lockFile(path);
  try {
    const [stamp, { mode }] = [await fileStamp(path), await stat(path)];
    const lines = await readLedger(path);
    const own = [...jsonLine({ ...describe(lines.filter((line) => line.id !== id)), id })].join('');
    const texts = lines.map((line) => (line.id === id ? own : `${line.text}\n`));
    if (!texts.includes(own)) texts.push(own);
    await removeDeadDrafts(path);
    await replaceFile(path, [utf8(texts.join(''))], {
      beforeReplace: async () => {
        if ((await fileStamp(path)) !== stamp) throw TAKE_TURN_AGAIN;
      },
    });
    return await chmod(path, mode);
  } catch (error) {
    if (error !== TAKE_TURN_AGAIN) throw fileError(error, 'write', path);
  } finally {
    await unlock();
  }
  return writeLine(path, id, describe);
}

const exactly = (epsilon = 0): bigint => scaleBound(parseBound(String(epsilon))!, PLACES)!;

function overdraft(path: string, others: Line[], epsilon: number, budget: number): PsiError | undefined {
  const spent = others.reduce((total, line) => total + exactly(line.epsilon), 0n);
  if (spent + exactly(epsilon) <= exactly(budget)) return undefined;
  return new PsiError(
    'QUOTA',
    `The runs in ${path} have spent an epsilon of ${Number(`${spent}e-${PLACES}`)}, and ${epsilon} more would pass the budget of ${budget}. Lower --epsilon, or agree on a larger budget.`,
  );
}

/** Fails at once if the file cannot be written, or is no ledger. */
export async function openLedger(
  { ledger: path, budget }: { ledger?: string; budget?: number },
  { epsilon, ...entry }: RunEntry,
  { reporter }: Context,
): Promise<Recorder> {
  if (path === undefined) return (work) => work(async () => {});
  // A device keeps no debit, and a write would put a file in its place.
  if ((await stat(path).catch(ignore))?.isFile() === false)
    throw usage(`${path} is no regular file, so it cannot keep a ledger. Name a file.`);
  await appendFile(path, '', { mode: 0o600 }).catch((error) =>
    Promise.reject(fileError(error, 'write', path)),
  );
  await readLedger(path);

  return async (work) => {
    const id = randomUUID();
    const begun = { time: new Date().toISOString(), ...entry };
    let refusal: PsiError | undefined;
    await writeLine(path, id, (others) => {
      refusal = budget === undefined ? undefined : overdraft(path, others, epsilon ?? 0, budget);
      return refusal ? { ...begun, outcome: 'refused' } : { ...begun, epsilon, outcome: 'started' };
    });
    if (refusal) throw refusal;

    let settled = {};
    const note = (outcome: string): Promise<void> =>
      writeLine(path, id, () => ({ ...begun, ...settled, epsilon, outcome }));
    // The debit stands already, so a ledger that fails now must not cost the user the result.
    const close = (outcome: string): Promise<void> =>
      note(outcome).catch((error: Error) =>
        reporter.warn(`The ledger lacks this run's outcome. ${error.message}`),
      );
    try {
      const result = await work(({ method, security, senderSize, receiverSize, ...terms }) => {
        settled = { method, security, senderSize, receiverSize, terms };
        return note('started');
      });
      await close('done');
      return result;
    } catch (error) {
      await close(error instanceof PsiError ? error.code : 'failed');
      throw error;
    }
  };
}
