// Version 2 of the lookup: three calls. The sender keeps nothing between them, so any replica can take any.
//
//   Describe                       → Reply
//   Evaluate, Blinded…             → Reply, Evaluated…, Proof
//   Retrieve, the method's request → Reply, the method's answer
import { fromHex, toHex } from '../runtime/index.ts';
import { type Field, field, message, type ValueOf, type VersionRange, versionRange } from '../wire/index.ts';

export const CALL_VERSIONS: VersionRange = { least: 2, most: 2 };
export const VERSION_BYTES = 16;
export const MAX_QUERY_ITEMS = 2 ** 24;
/** A set that reveals only a count takes each query in one message. */
export const MAX_COUNT_ITEMS = 2 ** 16;
export const MAX_TOKEN_BYTES = 16 * 1024;
export const MAX_PREFIX_BITS = 24;
/** Bounds the message that starts a call or its reply. */
export const HEADER = { atMost: 32 * 1024 };

export function hexField(length: number): Field<string> {
  const bytes = field.fixed(length);
  return {
    write: (text, parts) => bytes.write(fromHex(text)!, parts),
    read: (reader) => toHex(bytes.read(reader)),
  };
}

/** Names a set's key, settings and contents. */
export const setVersion = hexField(VERSION_BYTES);
/** Hashes a version and a method's parameters, since equal sets can have different tables. */
const tableId = hexField(VERSION_BYTES);

const description = field.struct({
  suite: field.string,
  /** Absent where there is no OPRF. */
  publicKey: field.optional(field.string),
  rules: field.string,
  size: field.u64,
  version: setVersion,
  labelBytes: field.u16,
  methods: field.list(field.struct({ name: field.string, parameters: field.bytes, table: tableId })),
});

export type Description = ReturnType<typeof description.read>;

/** What a client has prepared its items for. A sender for which any of it differs answers MISMATCH. */
const setup = { method: field.string, suite: field.string, rules: field.string };

export const Describe = message('lookup.describe', { versions: versionRange }, { extensible: true });

export const Evaluate = message(
  'lookup.evaluate',
  {
    versions: versionRange,
    ...setup,
    /** As the client last heard. The reply has a description if this is out of date. */
    table: tableId,
    /** The version of the table that the client holds in full. While that is current, it retrieves nothing. */
    held: field.optional(setVersion),
    /** The public size of the whole query, and how many elements all its calls have evaluated in the end. */
    items: field.u32,
    evaluations: field.u32,
    /** The elements that follow in this call. */
    count: field.u32,
    proof: field.bool,
    /** Absent in a query's first call, which pays for all of it. */
    ticket: field.optional(field.bytes),
  },
  { extensible: true },
);

export const Retrieve = message(
  'lookup.retrieve',
  {
    versions: versionRange,
    ...setup,
    table: tableId,
    /** What the request was made for. Another version of the table answers it too, if these suit it. */
    parameters: field.bytes,
    labelBytes: field.u16,
    /** How many of the query's items this call is about. */
    items: field.u32,
    /** No call follows, so a sender on a channel need not wait to hear that. */
    last: field.bool,
    ticket: field.optional(field.bytes),
  },
  { extensible: true },
);

export const Reply = message(
  'lookup.reply',
  {
    /** If not, the request does not suit the sender's table, and nothing follows. */
    answered: field.bool,
    description: field.optional(description),
    /** Shows later calls that the query is paid for. A channel needs none. */
    ticket: field.optional(field.bytes),
  },
  { extensible: true },
);

export type EvaluateCall = ValueOf<typeof Evaluate>;
export type RetrieveCall = ValueOf<typeof Retrieve>;
export type ReplyHeader = ValueOf<typeof Reply>;

/** Starts every exchange on a channel. Without a query it is also how the first release asks for a description. */
export const Opening = message(
  'lookup.request',
  {
    versions: versionRange,
    token: field.optional(field.string),
    /** Only in version 1. */
    query: field.optional(
      field.struct({
        setup: field.string,
        items: field.u32,
        proof: field.bool,
        held: field.optional(setVersion),
      }),
    ),
  },
  { extensible: true },
);

export const Blinded = message.raw('lookup.blinded');
export const Evaluated = message.raw('lookup.evaluated');
export const Proof = message.raw('lookup.proof');

/** Elements in each message of the OPRF, but the last. */
export const CHUNK_ITEMS = 512;
/** Elements under each proof, but the last: whole chunks, within RFC 9497's 65,535. */
export const PROOF_ITEMS = 127 * CHUNK_ITEMS;
