// The first half of the handshake. It settles all that is known before the keys are read, so that a
// disagreement shows at once, and draws the run's seed.

import { HASH_BYTES, hashMessage } from '../../blocks/hash.ts';
import { describeRules, LATEST_RULES, type RulesVersion } from '../../blocks/keys/index.ts';
import { concatBytes, equalBytes, PsiError, type Run, randomBytes, utf8 } from '../../runtime/index.ts';
import {
  expect,
  type Field,
  field,
  type Message,
  message,
  negotiateVersion,
  protocolError,
  type Role,
  send,
  type ValueOf,
  versionRange,
} from '../../wire/index.ts';
import type { Values } from '../../wire/schema.ts';
import { AUTO, candidateMethods, type Methods, methodNames } from './method.ts';
import type { OperationSpec, PairOptions } from './types.ts';

/** Version 2 adds a seed that neither side can bias, and with it the methods for a peer that deviates. */
const VERSIONS = { least: 1, most: 2 };
const DEFAULT_BANDWIDTH = 100;

/** Both sides send before they read, so a greeting must fit a stream's first credit. */
const HELLO_BYTES = 16 << 10;

const FIRST_FIELDS = {
  versions: versionRange,
  operation: field.string,
  receives: field.bool,
  method: field.string,
  knownMethods: field.list(field.string),
  rules: field.string,
  mutual: field.bool,
  bandwidth: field.f64,
  /** Makes the seed of version 1. */
  nonce: field.fixed(HASH_BYTES),
};

const helloWith = <F extends Record<string, Field<unknown>>>(fields: F): Message<Values<F>> =>
  message('pair.hello', fields, { extensible: true });

/** What every version's greeting starts with. */
export const FirstHello = helloWith(FIRST_FIELDS);
export const Hello = helloWith({
  ...FIRST_FIELDS,
  demandsMalicious: field.bool,
  commitment: field.fixed(HASH_BYTES),
  /** The latest version of the normalizers that this side has. `rules` always names the first. */
  latestRules: field.u8,
});
/** The greeting as it was sent, with any fields of later versions. */
const HelloBytes: Message<Uint8Array> = { ...Hello, encode: (bytes) => bytes, decode: (bytes) => bytes };
/** The random bytes to which the greeting committed. */
export const Opening = message.raw('pair.opening');

type Greeting = ValueOf<typeof FirstHello>;

export interface Party<Agreed> {
  readonly spec: OperationSpec<Agreed>;
  readonly receives: boolean;
  readonly options: PairOptions;
}

export interface Greeted<Agreed> {
  readonly seed: Uint8Array;
  readonly candidates: Methods<Agreed>;
  readonly bandwidth: number;
  readonly peerIsFirstRelease: boolean;
  readonly rulesVersion: RulesVersion;
}

/** The text reaches both sides, so it speaks of neither as "this one". */
export function mismatch(what: string, values: readonly [unknown, unknown], advice: string): PsiError {
  const quote = (value: unknown): string =>
    `'${String(value)
      .replace(/[^\x20-\x7e]/g, '?')
      .slice(0, 100)}'`;
  return new PsiError(
    'MISMATCH',
    `The two sides differ in ${what}: ${values.map(quote).join(' and ')}. ${advice}`,
  );
}

function compare(own: Greeting, peer: Greeting): void {
  if (own.operation !== peer.operation) {
    throw mismatch('their operation', [own.operation, peer.operation], 'Run the same one on both.');
  }
  if (own.receives === peer.receives) {
    const role = own.receives ? 'receive' : 'send';
    throw new PsiError('MISMATCH', `Both sides want to ${role}. One must send, and the other receive.`);
  }
  if (own.method !== AUTO && peer.method !== AUTO && own.method !== peer.method) {
    throw mismatch('their method', [own.method, peer.method], "Name the same, or leave one side at 'auto'.");
  }
  if (own.rules !== peer.rules) {
    throw mismatch('their normalizers', [own.rules, peer.rules], 'Give both the same "normalize".');
  }
  if (own.mutual !== peer.mutual) {
    throw mismatch('"mutual"', [own.mutual, peer.mutual], 'Set it on both, or on neither.');
  }
  if (peer.bandwidth <= 0) throw protocolError('its bandwidth is not positive');
}

const commitTo = (run: Run, opening: Uint8Array): Promise<Uint8Array> =>
  hashMessage(run, opening, utf8('veilset pairing commitment'));

/** Each side opens its random bytes only once it holds the other's commitment (Blum 1981). */
async function* exchangeOpenings(
  run: Run,
  opening: Uint8Array,
  peerCommitment: Uint8Array,
): Role<Uint8Array> {
  yield* send(Opening, opening);
  const peerOpening = yield* expect(Opening, { exactly: HASH_BYTES });
  if (equalBytes(await commitTo(run, peerOpening), peerCommitment)) return peerOpening;
  throw protocolError('its share of the seed is not the one that it committed to');
}

export async function* greet<Agreed>(
  run: Run,
  { spec, receives, options }: Party<Agreed>,
): Role<Greeted<Agreed>> {
  const opening = randomBytes(HASH_BYTES);
  const demandsMalicious = options.security === 'malicious';
  const own: ValueOf<typeof Hello> = {
    // A peer of version 1 cannot read the demand, so this tells it that there is no run to be had.
    versions: demandsMalicious ? { ...VERSIONS, least: 2 } : VERSIONS,
    operation: spec.name,
    receives,
    method: options.method ?? AUTO,
    knownMethods: methodNames(spec),
    rules: describeRules(options.normalize),
    mutual: options.mutual ?? false,
    bandwidth: options.bandwidth ?? DEFAULT_BANDWIDTH,
    nonce: randomBytes(HASH_BYTES),
    demandsMalicious,
    commitment: await commitTo(run, opening),
    latestRules: LATEST_RULES,
  };
  const ownBytes = Hello.encode(own);
  yield* send(HelloBytes, ownBytes);
  const peerBytes = yield* expect(HelloBytes, { atMost: HELLO_BYTES });
  const peer = FirstHello.decode(peerBytes);
  const version = negotiateVersion(own.versions, peer.versions);
  compare(own, peer);
  const later = version >= 2 ? Hello.decode(peerBytes) : undefined;

  const candidates = await candidateMethods(spec, {
    asked: [own.method, peer.method],
    peerKnows: peer.knownMethods,
    hasFairSeed: later !== undefined,
    demandsMalicious: demandsMalicious || later?.demandsMalicious === true,
  });
  if (later?.latestRules === 0) throw protocolError('it has no version of the normalizers');
  const settled = {
    candidates,
    bandwidth: Math.min(own.bandwidth, peer.bandwidth),
    peerIsFirstRelease: later === undefined,
    rulesVersion: Math.min(LATEST_RULES, later?.latestRules ?? 1) as RulesVersion,
  };
  const senderFirst = (ours: Uint8Array, theirs: Uint8Array): Uint8Array[] =>
    receives ? [theirs, ours] : [ours, theirs];

  if (!later) {
    const [key, nonce] = senderFirst(own.nonce, peer.nonce);
    return { ...settled, seed: await hashMessage(run, key, concatBytes([nonce, utf8(spec.name)])) };
  }
  const peerOpening = yield* exchangeOpenings(run, opening, later.commitment);
  const [key, otherOpening] = senderFirst(opening, peerOpening);
  const hellos = senderFirst(ownBytes, peerBytes).map((hello) => hashMessage(run, key, hello));
  const seed = await hashMessage(run, key, concatBytes([otherOpening, ...(await Promise.all(hellos))]));
  return { ...settled, seed };
}
