// The flags that choose a file's key: --column, --match and --normalize.
import { isKinds, isNormalizer, listKinds, listNormalizers, normalizerNames } from '../blocks/keys/index.ts';
import { isMethod, METHODS } from '../lookup/internal.ts';
import { type Key, type Kinds, type Normalize, type Normalizer, utf8 } from '../runtime/index.ts';
import { columnsOf, type MatchColumns } from '../table/records.ts';
import type { Context } from './context.ts';
import { usage } from './errors.ts';
import type { FileFlags } from './flags.ts';

export interface KeyColumns {
  /** Empty if the file is to have just one. With `match`, all of its columns. */
  readonly names: string[];
  readonly normalize: Normalize;
  /** The normalizers that the user named, by column. */
  readonly named: (Normalizer | undefined)[];
  /** With --match, each row is a record, and `kinds` takes the place of `normalize`. */
  readonly match?: { readonly kinds: Kinds; readonly columns: MatchColumns };
}

interface Part {
  readonly name: string;
  readonly normalizer: Normalizer | undefined;
}

/** Splits `NAME[:NORMALIZER]`. */
function parsePart(text: string): Part {
  const colon = text.lastIndexOf(':');
  const suffix = text.slice(colon + 1);
  if (colon >= 0 && isNormalizer(suffix)) return { name: text.slice(0, colon), normalizer: suffix };
  if (colon >= 0 && /^[a-z-]+$/i.test(suffix)) {
    throw usage(
      `"${suffix}" is not a normalizer. Use one of ${normalizerNames().join(', ')}. If the colon is part of the name, write "${text}:text".`,
    );
  }
  return { name: text, normalizer: undefined };
}

/** Reads each `--match KIND=COLUMN[:NORMALIZER][+…]`. A kind's first mention gives its priority. */
function parseMatch(texts: readonly string[], fallback: Normalizer): NonNullable<KeyColumns['match']> {
  const keysOf = new Map<string, Part[][]>();
  for (const text of texts) {
    const [, kind, written] = /^([^=]+)=(.+)$/s.exec(text) ?? [];
    const parts = written?.split('+').map(parsePart);
    if (!parts?.every(({ name }) => name !== '')) {
      throw usage(
        `--match takes KIND=COLUMN, as in email=Email or person=Surname:name+Born:date, and not "${text}". Give a column whose name holds + by its number.`,
      );
    }
    keysOf.set(kind, [...(keysOf.get(kind) ?? []), parts]);
  }
  const normalizeOf = (kind: string, keys: Part[][]): Normalize => {
    const normalizers = keys[0].map((_, part) => {
      const named = new Set(keys.flatMap((key) => key[part]?.normalizer ?? []));
      if (named.size > 1 || keys.some(({ length }) => length !== keys[0].length)) {
        throw usage(`Each --match of "${kind}" needs as many columns, with the same normalizers.`);
      }
      return [...named][0] ?? (isNormalizer(kind) ? kind : fallback);
    });
    return normalizers.length > 1 ? normalizers : normalizers[0];
  };
  const entries = [...keysOf];
  const kinds = Object.fromEntries(entries.map(([kind, keys]) => [kind, normalizeOf(kind, keys)]));
  listKinds(kinds);
  const names = entries.map(([kind, keys]) => [kind, keys.map((key) => key.map(({ name }) => name))]);
  return { kinds, columns: Object.fromEntries(names) };
}

/** A compound key always gets a list of normalizers, which tells the peer its length. */
export function parseKeyColumns(
  { column = [], match: matchTexts, normalize }: FileFlags,
  fallback: Normalizer = 'text',
): KeyColumns {
  if (matchTexts) {
    if (column.length > 0) throw usage('Give --column for one key, or --match for several kinds, not both.');
    const match = parseMatch(matchTexts, normalize ?? fallback);
    return { names: columnsOf(match.columns), normalize: normalize ?? fallback, named: [], match };
  }
  const parts = column.map(parsePart);
  const named = parts.length > 0 ? parts.map(({ normalizer }) => normalizer ?? normalize) : [normalize];
  const normalizers = named.map((normalizer) => normalizer ?? fallback);
  return {
    names: parts.map(({ name }) => name),
    normalize: normalizers.length > 1 ? normalizers : normalizers[0],
    named,
  };
}

/** The flags that give these kinds, with COLUMN for each column's name. */
function matchFlagsFor(kinds: Kinds): string {
  return listKinds(kinds)
    .map(([kind, normalizers]) => `--match ${kind}=${normalizers.map((name) => `COLUMN:${name}`).join('+')}`)
    .join(' ');
}

/** A file may lack some of a set's kinds, but those that it has must be the set's. */
function checkKinds(own: Kinds | undefined, normalize: Normalize | Kinds): void {
  if (!isKinds(normalize)) throw usage('The set has one kind of key. Give --column, and not --match.');
  const fits = ([kind, normalizers]: [string, Normalizer[]]): boolean =>
    Object.hasOwn(normalize, kind) && String(normalize[kind]) === String(normalizers);
  if (own && listKinds(own).every(fits)) return;
  throw usage(`The set has these kinds of key. Give one or more of: ${matchFlagsFor(normalize)}`);
}

/** Checks that the columns fit a set's normalizers, which count whatever --column says. */
export function adoptNormalizers(
  { named, match }: KeyColumns,
  normalize: Normalize | Kinds,
  { reporter }: Context,
): void {
  if (match || isKinds(normalize)) {
    checkKinds(match?.kinds, normalize);
    return;
  }
  const adopted = listNormalizers(normalize);
  if (adopted.length > 1 && adopted.length !== named.length) {
    throw usage(
      `The set's keys have ${adopted.length} parts (${adopted.join(', ')}). Give --column for each, in that order.`,
    );
  }
  if (named.some((name, part) => name && name !== (adopted[part] ?? adopted[0]))) {
    reporter.warn(
      `The set normalizes by ${adopted.join(', ')}, so that is used, and not what the flags name.`,
    );
  }
}

/** `fhe-direct` takes items of 4 bytes. IPv4 addresses and numbers become those, in network order. */
export function toFourBytes(key: Key): Key {
  if (typeof key !== 'string') return key;
  const text = key.trim();
  if (/^(?:0|[1-9]\d{0,9})$/.test(text) && Number(text) < 2 ** 32) {
    return Uint8Array.from([24, 16, 8, 0], (shift) => Number(text) >>> shift);
  }
  const octets = /^\d{1,3}(?:\.\d{1,3}){3}$/.test(text) ? text.split('.').map(Number) : undefined;
  return octets?.every((octet) => octet < 256) ? Uint8Array.from(octets) : utf8(text);
}

export function takesFourBytes({
  method,
  normalize,
}: {
  method?: string;
  normalize: Normalize | Kinds;
}): boolean {
  return isMethod(method) && METHODS[method].ownIds !== undefined && normalize === 'none';
}
