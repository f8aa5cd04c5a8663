// Version 1 of the lookup, which the first release speaks. A query is one conversation on one version:
//
//   handshake   Opening           → Announcement
//   query       Opening, Blinded… → Announcement, Evaluated…, Proof; then the method's own messages
import {
  type Bound,
  type Conversation,
  field,
  type Message,
  message,
  versionRange,
} from '../../wire/index.ts';
import { heldField, partFields, planFields } from '../methods/dh/shape.ts';
import { hexField, setVersion } from '../protocol.ts';

export const VERSIONS = { least: 1, most: 1 };
/** Version 1 has no table ids, and sends its whole description with every answer. */
export const NO_TABLE = '00'.repeat(16);
/** Its only suite, and the one method whose messages have changed since. */
export const SUITE = 'ristretto255';
export const FILTER_METHOD = 'dh';

export const Announcement = message(
  'lookup.announcement',
  {
    versions: versionRange,
    method: field.string,
    rules: field.string,
    size: field.u64,
    version: setVersion,
    publicKey: field.optional(hexField(32)),
    labelBytes: field.u16,
    parameters: field.bytes,
  },
  { extensible: true },
);

/** A query that holds no current filter sends one, and after a delta a second. One without buckets asks for nothing. */
export const BucketFetch = message('dh.fetch', {
  buckets: field.list(field.u32),
  held: heldField,
  maxBytes: field.f64,
});

export const BucketPlan = message('dh.plan', planFields);

export const UnpaddedPart = message('dh.part', partFields);

/** A conversation in version 1, which an adapter makes look like one in version 2. */
export class Translation implements Conversation {
  constructor(protected readonly peer: Conversation) {}

  get bytesSent(): number {
    return this.peer.bytesSent;
  }

  get bytesReceived(): number {
    return this.peer.bytesReceived;
  }

  get awaitsPeer(): boolean {
    return this.peer.awaitsPeer;
  }

  get failure(): AbortSignal {
    return this.peer.failure;
  }

  send<T>(type: Message<T>, value: T): Promise<void> {
    return this.peer.send(type, value);
  }

  receive<T>(type: Message<T>, bound: Bound): Promise<T> {
    return this.peer.receive(type, bound);
  }

  nextTag(): Promise<number | undefined> {
    return this.peer.nextTag();
  }

  fail(error: unknown): Promise<void> {
    return this.peer.fail(error);
  }
}
