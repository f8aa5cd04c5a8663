import { parseRules } from '../../blocks/keys/index.ts';
import { type Normalize, PsiError } from '../../runtime/index.ts';
import { negotiateVersion, protocolError, type ValueOf } from '../../wire/index.ts';
import { type Announcement, PROTOCOL_VERSIONS } from '../messages.ts';
import { METHODS, type MethodName, type Offer } from '../methods/method.ts';
import { MAX_LABEL_BYTES } from '../set/labels.ts';
import { sealedBytesOf } from '../set/records.ts';

/** What a client is willing to query. */
export interface Policy {
  readonly methods: readonly string[];
  /** In lower case. If present, every answer needs a proof. */
  readonly publicKeys?: readonly string[];
}

/** An announcement that has passed the client's checks. */
export interface Announced extends Offer, ValueOf<typeof Announcement> {
  readonly method: MethodName;
  readonly normalize: Normalize;
  readonly size: number;
  readonly parameters: Uint8Array;
  /** The order in which the client made its requests. An answer is at least as new as every earlier request. */
  readonly sequence: number;
}

function checkKey({ method, publicKey }: ValueOf<typeof Announcement>, { publicKeys }: Policy): void {
  if ((method === 'fhe-direct') !== (publicKey === undefined))
    throw protocolError('its key does not suit its method');
  if (!publicKeys || (publicKey && publicKeys.includes(publicKey))) return;
  throw new PsiError(
    'VERIFICATION',
    publicKey
      ? "The sender's public key is not one of those given. Ask its operator whether the key has changed."
      : "The sender uses 'fhe-direct', which has no proofs. Drop publicKey, or have the sender use 'fhe'.",
  );
}

export function acceptAnnouncement(
  announcement: ValueOf<typeof Announcement>,
  policy: Policy,
  sequence: number,
): Announced {
  negotiateVersion(PROTOCOL_VERSIONS, announcement.versions);
  const method = METHODS.find((name) => name === announcement.method);
  const normalize = parseRules(announcement.rules);
  if (!method || !normalize) {
    const unknown = method ? 'normalizer' : 'method';
    throw new PsiError(
      'MISMATCH',
      `The sender uses a ${unknown} that the client lacks. Upgrade the older veilset.`,
    );
  }
  if (!policy.methods.includes(method)) {
    throw new PsiError(
      'MISMATCH',
      `The sender uses the method '${method}', which is not among the client's methods.`,
    );
  }
  checkKey(announcement, policy);
  const { labelBytes } = announcement;
  if (labelBytes > (method === 'fhe-direct' ? 0 : MAX_LABEL_BYTES))
    throw protocolError('its labels are too long');
  return { ...announcement, method, normalize, sealedBytes: sealedBytesOf(labelBytes), sequence };
}
