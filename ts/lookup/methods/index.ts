// The registry of lookup methods. No other code tests a method's name.
import { ELEMENT_BYTES } from '../../blocks/group/index.ts';
import type { MethodName } from '../types.ts';
import { DhClient } from './dh/client.ts';
import { directIds } from './fhe-direct/ids.ts';
import type { Method, Tuning } from './method.ts';

export const METHODS: Readonly<Record<MethodName, Method>> = {
  dh: {
    takesLabels: true,
    takesPrefixBits: true,
    client: async (context) => new DhClient(context),
    sender: async () => (await import('./dh/sender.ts')).dhSender,
  },
  fhe: {
    takesLabels: true,
    takesPrefixBits: false,
    client: async () => (await import('./fhe/client.ts')).fheClient,
    sender: async () => (await import('./fhe/sender.ts')).fheSender,
    sharding: async () => (await import('./fhe/sharding.ts')).fheSharding,
  },
  'fhe-direct': {
    takesLabels: false,
    takesPrefixBits: false,
    ownIds: directIds,
    client: async () => (await import('./fhe-direct/client.ts')).fheDirectClient,
    sender: async () => (await import('./fhe-direct/sender.ts')).fheDirectSender,
  },
  pir: {
    takesLabels: true,
    takesPrefixBits: true,
    client: async () => (await import('./pir/client.ts')).pirClient,
    sender: async () => (await import('./pir/sender.ts')).pirSender,
    sharding: async () => (await import('./pir/sharding.ts')).pirSharding,
  },
};

export const METHOD_NAMES = /* @__PURE__ */ Object.keys(METHODS) as MethodName[];

export function isMethod(name: unknown): name is MethodName {
  return METHOD_NAMES.includes(name as MethodName);
}

/** For messages: the methods that can do something, as `'dh' or 'fhe'`. */
export function methodsThat(can: (method: Method) => unknown): string {
  return METHOD_NAMES.filter((name) => can(METHODS[name]))
    .map((name) => `'${name}'`)
    .join(' or ');
}

/** What `auto` stands for until the set's size is known, and where it must be sharded. */
export const AUTO: Readonly<Record<'small' | 'large', MethodName>> = { small: 'dh', large: 'fhe' };

/** What an `fhe` query counts as at least, so that small sets decide without loading it. */
const LEAST_FHE_BYTES = 100_000;
const FHE_QUERIES = 10;

/** `auto`: `dh`, unless its download exceeds ten `fhe` queries. */
export async function chooseMethod(size: number, tuning: Tuning): Promise<MethodName> {
  const traffic = async (name: MethodName): Promise<number> =>
    (await METHODS[name].sender()).traffic(size, tuning);
  const download = await traffic(AUTO.small);
  if (tuning.prefixBits > 0 || download <= FHE_QUERIES * LEAST_FHE_BYTES) return AUTO.small;
  const query = (await traffic(AUTO.large)) + 2 * ELEMENT_BYTES * tuning.querySize;
  return download > FHE_QUERIES * query ? AUTO.large : AUTO.small;
}

/** The method whose first visit costs the same for a set of any size, and how much less it must cost to be advised. */
const FOR_FIRST_VISITS: MethodName = 'pir';
const ADVICE_RATIO = 5;

export interface FirstVisit {
  /** The least that any of the set's methods downloads for one item. */
  readonly downloadBytes: number;
  /** A method that would take far less, even with its upload. */
  readonly advised?: { readonly method: MethodName; readonly bytes: number };
}

export async function firstVisit(
  names: readonly MethodName[],
  size: number,
  tuning: Tuning,
): Promise<FirstVisit> {
  const senders = await Promise.all(names.map((name) => METHODS[name].sender()));
  const downloadBytes = Math.min(...senders.map((sender) => sender.firstDownload(size, tuning)));
  const bytes = (await METHODS[FOR_FIRST_VISITS].sender()).traffic(size, { ...tuning, querySize: 1 });
  const isFarLess = downloadBytes > ADVICE_RATIO * bytes;
  return isFarLess ? { downloadBytes, advised: { method: FOR_FIRST_VISITS, bytes } } : { downloadBytes };
}
