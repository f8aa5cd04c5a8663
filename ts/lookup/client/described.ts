// A sender's description, once it has passed the client's checks.
import { describeRules, isKinds, type RulesVersion, readRules } from '../../blocks/keys/index.ts';
import { type Kinds, type Normalize, PsiError } from '../../runtime/index.ts';
import { protocolError } from '../../wire/index.ts';
import { isMethod, METHODS, methodsThat } from '../methods/index.ts';
import type { ClientMethod, Offer } from '../methods/method.ts';
import { type Description, MAX_PREFIX_BITS } from '../protocol.ts';
import { MAX_LABEL_BYTES } from '../set/labels.ts';
import { sealedBytesOf } from '../set/records.ts';
import { type AnySuiteName, countsOnly, isPublicKeyOf, isSuite } from '../suites/index.ts';
import type { MethodName } from '../types.ts';

/** What a client is willing to query. */
export interface Policy {
  readonly methods: readonly string[];
  /** In lower case. If present, every answer needs a proof. */
  readonly publicKeys?: readonly string[];
  readonly normalize?: Normalize | Kinds;
  readonly allowPrefixBits: number;
  readonly remember: boolean;
  readonly maxDownloadBytes: number;
}

export interface MethodOffer extends Offer {
  readonly name: MethodName;
  readonly method: ClientMethod;
  readonly table: string;
  /** How many bits of each id a query reveals. */
  readonly prefixBits: number;
}

export interface Described extends Omit<Description, 'methods'> {
  readonly suite: AnySuiteName;
  readonly normalize: Normalize | Kinds;
  readonly rulesVersion: RulesVersion;
  /** The methods that this client accepts, in the sender's order. There is at least one. */
  readonly offers: readonly MethodOffer[];
  /** The place, among the client's calls, of the one that it came with. */
  readonly sequence: number;
}

function lacks(what: string): PsiError {
  return new PsiError(
    'MISMATCH',
    `The sender uses a ${what} that the client lacks. Upgrade the older veilset.`,
  );
}

function checkRules(
  rules: string,
  wanted: Policy['normalize'],
): Pick<Described, 'normalize' | 'rulesVersion'> {
  const read = readRules(rules);
  if (!read) throw lacks('normalizer');
  if (wanted === undefined ? !isKinds(read.normalize) : describeRules(wanted, read.rulesVersion) === rules)
    return read;
  const own = JSON.stringify(read.normalize);
  throw new PsiError(
    'MISMATCH',
    wanted === undefined
      ? `The set holds records. To let it read those fields, connect with its kinds of key as 'normalize': ${own}.`
      : `The set's normalizers are ${own}, and not those that the client requires.`,
  );
}

function usableMethods(
  description: Description,
  policy: Policy,
): (Description['methods'][0] & { name: MethodName })[] {
  const names = description.methods.map(({ name }) => name);
  if (new Set(names).size < names.length) throw protocolError('it offered a method twice');
  const known = description.methods.flatMap(({ name, ...rest }) => (isMethod(name) ? { name, ...rest } : []));
  if (known.length === 0) throw lacks('method');
  const usable = known.filter(({ name }) => policy.methods.includes(name));
  if (usable.length > 0) return usable;
  const offered = known.map(({ name }) => `'${name}'`).join(' or ');
  throw new PsiError(
    'MISMATCH',
    `The sender uses the method ${offered}, which is not among the client's methods.`,
  );
}

function checkKey(
  name: MethodName,
  suite: AnySuiteName,
  publicKey: string | undefined,
  { publicKeys }: Policy,
): void {
  const suits = METHODS[name].ownIds ? publicKey === undefined : isPublicKeyOf(suite, publicKey ?? '');
  if (!suits) throw protocolError('its key does not suit its method');
  if (!publicKeys || (publicKey && publicKeys.includes(publicKey))) return;
  throw new PsiError(
    'VERIFICATION',
    publicKey
      ? "The sender's public key is not one of those given. Ask its operator whether the key has changed."
      : `The sender uses '${name}', which has no proofs. Drop publicKey, or have the sender use ${methodsThat((method) => !method.ownIds)}.`,
  );
}

function checkCounting({ labelBytes }: Description, { publicKeys, remember, normalize }: Policy): void {
  if (labelBytes > 0) throw protocolError('it offered labels with a count');
  const only = 'The set reveals only a count, and so has no';
  if (publicKeys) throw new PsiError('VERIFICATION', `${only} proofs. Drop publicKey.`);
  if (remember || isKinds(normalize))
    throw new PsiError('MISMATCH', `${only} use for 'remember' or kinds of key.`);
}

function checkPrefixBits(prefixBits: number, { allowPrefixBits }: Policy): void {
  if (prefixBits > MAX_PREFIX_BITS) throw protocolError('its parameters are out of range');
  if (prefixBits <= allowPrefixBits) return;
  throw new PsiError(
    'MISMATCH',
    `The sender would learn ${prefixBits} bits about each item, and the client allows ${allowPrefixBits}. To accept that, set allowPrefixBits.`,
  );
}

export async function acceptDescription(
  description: Description,
  sequence: number,
  policy: Policy,
  load: (name: MethodName) => Promise<ClientMethod>,
): Promise<Described> {
  const { suite, publicKey, rules, size, version, labelBytes } = description;
  if (!isSuite(suite)) throw lacks('suite');
  if (countsOnly({ suite })) checkCounting(description, policy);
  const usable = usableMethods(description, policy);
  const normalizers = checkRules(rules, policy.normalize);
  const family = `${publicKey} ${rules} ${labelBytes}`;
  const shared = { size, version, publicKey, family, sequence, sealedBytes: sealedBytesOf(labelBytes) };
  const offers: MethodOffer[] = [];
  for (const { name, parameters, table } of usable) {
    checkKey(name, suite, publicKey, policy);
    if (labelBytes > (METHODS[name].takesLabels ? MAX_LABEL_BYTES : 0))
      throw protocolError('its labels are too long');
    const method = await load(name);
    const { prefixBits } = method.check({ ...shared, parameters });
    checkPrefixBits(prefixBits, policy);
    offers.push({ ...shared, name, method, parameters, table, prefixBits });
  }
  return { suite, publicKey, rules, size, version, labelBytes, ...normalizers, offers, sequence };
}
