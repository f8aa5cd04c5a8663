// What is fixed for a sender's life, and what follows from it.
import { describeRules, isKinds, LATEST_RULES, type RulesVersion, readRules } from '../blocks/keys/index.ts';
import {
  type Checks,
  checkOptions,
  is,
  type Kinds,
  type Normalize,
  PsiError,
  RUN_OPTIONS,
  type Run,
} from '../runtime/index.ts';
import { AUTO, METHOD_NAMES, METHODS, methodsThat } from './methods/index.ts';
import type { Tuning } from './methods/method.ts';
import { MAX_PREFIX_BITS, MAX_QUERY_ITEMS } from './protocol.ts';
import type { Evaluator } from './set/draft.ts';
import { MAX_LABEL_BYTES } from './set/labels.ts';
import { sealedBytesOf } from './set/records.ts';
import { hashVersion } from './set/version.ts';
import {
  type AnySuiteName,
  COUNTING_SUITE,
  countsOnly,
  DEFAULT_SUITE,
  SUITE_NAMES,
  SUITES,
  type Suite,
} from './suites/index.ts';
import type { MethodName, RecordSenderOptions, SenderOptions } from './types.ts';

const DEFAULT_RATE = 2 ** -40;
/** Weaker tags would repeat too often for a cuckoo filter's buckets. */
const WEAKEST_RATE = 2 ** -4;
export const MAX_CURSOR_LENGTH = 4096;

/** Plain data, which published sets store. An optional field is absent wherever it has its default. */
export interface Settings {
  /** The first of the set's methods. */
  readonly method: MethodName;
  readonly otherMethods?: readonly MethodName[];
  readonly suite?: AnySuiteName;
  readonly normalize: Normalize | Kinds;
  /** The default is 1. */
  readonly rulesVersion?: RulesVersion;
  /** 0 in a set without labels. */
  readonly labelBytes: number;
  readonly querySize: number;
  readonly falsePositiveRate: number;
  readonly prefixBits: number;
}

export type AnySenderOptions = SenderOptions | RecordSenderOptions;

export const UPDATE_OPTIONS: Checks = {
  ...RUN_OPTIONS,
  onConflict: is.oneOf('error', 'last'),
  cursor: {
    expected: `well-formed text of at most ${MAX_CURSOR_LENGTH} characters`,
    test: (value) => typeof value === 'string' && value.length <= MAX_CURSOR_LENGTH && !/\p{Cs}/u.test(value),
  },
};

function senderOptions(): Checks {
  const isList = (value: unknown): boolean =>
    is.listOf(is.oneOf(...METHOD_NAMES)).test(value) && new Set(value as []).size === (value as []).length;
  return {
    ...UPDATE_OPTIONS,
    method: is.either(is.oneOf('auto', ...METHOD_NAMES), {
      expected: 'a list of different methods',
      test: (value) => isList(value) && (value as []).length > 0,
    }),
    suite: is.oneOf(...SUITE_NAMES),
    reveal: is.oneOf('matches', 'count'),
    normalize: is.anything,
    key: is.bytes,
    querySize: is.integer(1, MAX_QUERY_ITEMS),
    falsePositiveRate: {
      expected: 'a number from 2 ** -64 to below 1',
      test: (value) => typeof value === 'number' && value >= 2 ** -64 && value < 1,
    },
    labelBytes: is.integer(0, MAX_LABEL_BYTES),
    prefixBits: is.integer(0, MAX_PREFIX_BITS),
  };
}

function checkMethods({ prefixBits, labelBytes, suite }: Settings, names: readonly MethodName[]): void {
  const refuse = (message: string): PsiError => new PsiError('INVALID_INPUT', message);
  for (const name of names) {
    const { takesPrefixBits, takesLabels, ownIds } = METHODS[name];
    if (prefixBits > 0 && !takesPrefixBits) {
      const able = methodsThat((method) => method.takesPrefixBits);
      throw refuse(`The option 'prefixBits' is for the method ${able} only.`);
    }
    if (labelBytes > 0 && !takesLabels) {
      const able = methodsThat((method) => method.takesLabels);
      throw refuse(`The method '${name}' has no labels. Use ${able}, or drop 'labelBytes'.`);
    }
    if (ownIds && (names.length > 1 || suite)) {
      throw refuse(
        `The method '${name}' has no OPRF, so it takes no 'suite' or 'reveal', and shares a set with no other.`,
      );
    }
  }
}

function suiteFor({
  reveal,
  suite = DEFAULT_SUITE,
  labelBytes,
  normalize,
}: Partial<AnySenderOptions>): AnySuiteName {
  if (reveal !== 'count') return suite;
  const clash =
    suite !== DEFAULT_SUITE
      ? "another 'suite'"
      : labelBytes
        ? 'labels'
        : isKinds(normalize) && 'kinds of key';
  if (clash) throw new PsiError('INVALID_INPUT', `A set that reveals only a count cannot have ${clash}.`);
  return COUNTING_SUITE;
}

/**
 * Checks the options of `Sender.create`, and fills in what they leave open. Until the set's size is known, `auto`
 * stands as the method for small sets. A stored set names its own version of the rules.
 */
export function settingsFrom(given?: AnySenderOptions, latest: RulesVersion = LATEST_RULES): Settings {
  const options = checkOptions(given, senderOptions());
  const { querySize = 1024, falsePositiveRate = DEFAULT_RATE, prefixBits = 0, labelBytes = 0 } = options;
  const { method: asked = 'auto' } = options;
  const suite = suiteFor(options);
  const [method, ...otherMethods] = [asked === 'auto' ? AUTO.small : asked].flat();
  const { normalize, rulesVersion } = readRules(describeRules(options.normalize, latest))!;
  const settings: Settings = {
    method,
    ...(otherMethods.length > 0 && { otherMethods }),
    ...(suite !== DEFAULT_SUITE && { suite }),
    normalize,
    ...(rulesVersion > 1 && { rulesVersion }),
    labelBytes,
    querySize,
    // A false match would read as a forged label, and labels outweigh the bits that a weaker rate saves.
    falsePositiveRate: Math.min(falsePositiveRate, labelBytes > 0 ? DEFAULT_RATE : WEAKEST_RATE),
    prefixBits,
  };
  checkMethods(settings, methodsOf(settings));
  return settings;
}

/** Puts settings that were stored through the checks of new ones. */
export function recheck(stored: Settings): Settings {
  const { otherMethods: _, rulesVersion = 1, ...options } = stored;
  const counting = countsOnly(stored) && { suite: undefined, reveal: 'count' };
  return settingsFrom(
    { ...options, ...counting, method: methodsOf(stored) } as AnySenderOptions,
    rulesVersion,
  );
}

export function methodsOf({ method, otherMethods = [] }: Settings): MethodName[] {
  return [method, ...otherMethods];
}

export function rulesOf({ normalize, rulesVersion }: Settings): string {
  return describeRules(normalize, rulesVersion);
}

export function suiteOf({ suite = DEFAULT_SUITE }: Pick<Settings, 'suite'>): Promise<Suite> {
  return SUITES[suite].load();
}

export function tuningOf({ querySize, falsePositiveRate, labelBytes, prefixBits }: Settings): Tuning {
  return { querySize, falsePositiveRate, sealedBytes: sealedBytesOf(labelBytes), prefixBits };
}

/** How the set's keys become ids. */
export async function evaluatorOf(
  run: Run,
  key: Uint8Array,
  settings: Pick<Settings, 'method' | 'suite'>,
): Promise<Evaluator> {
  const { ownIds } = METHODS[settings.method];
  if (ownIds) return async (keys, _, name) => ownIds(keys, name);
  const suite = await suiteOf(settings);
  return (keys, outputBytes) => suite.evaluate(run, key, keys, outputBytes);
}

/** A method without an OPRF has none. */
export async function publicKeyOf(
  run: Run,
  key: Uint8Array,
  settings: Settings,
): Promise<string | undefined> {
  return METHODS[settings.method].ownIds ? undefined : (await suiteOf(settings)).publicKey(run, key);
}

export function versionOf(
  run: Run,
  key: Uint8Array,
  settings: Settings,
  digest: Uint8Array,
): Promise<string> {
  const { method, labelBytes, falsePositiveRate, prefixBits, suite } = settings;
  const deciding = [method, rulesOf(settings), labelBytes, falsePositiveRate, prefixBits];
  return hashVersion(run, key, suite ? [...deciding, suite] : deciding, digest);
}
