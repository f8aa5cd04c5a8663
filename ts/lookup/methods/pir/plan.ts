// The form of a table, which both sides derive from a few announced numbers. wasm/pir/bucket.hpp has the format.
import { type Layout, pirStashCheck } from '#kernels/pir';
import {
  ANSWER_BYTES,
  MAX_REQUEST_PAGES,
  PAGE_BYTES,
  QUERY_BYTES,
  type Shape,
  shapeFor,
} from '../../../blocks/pir/shape.ts';
import type { Run } from '../../../runtime/index.ts';
import { field, message, protocolError, type ValueOf } from '../../../wire/index.ts';
import { ID_BYTES, sealedBytesOf } from '../../set/records.ts';

export const CHECK_BYTES = pirStashCheck.bytes('check');
/** A tag is the part of an id that does not give its place. */
export const MAX_TAG_BYTES = 8;
export const MAX_PART_BITS = 24;
const MAX_SHARDS = 64;

/** With longer labels a bucket holds so few entries that one choice would leave most of the table empty. */
const ONE_CHOICE_SEALED_BYTES = sealedBytesOf(64);
/** Two choices fill buckets of fewer entries badly. */
const LEAST_CAPACITY = 3;

export const Parameters = message('pir.parameters', {
  /** A query shows the sender which of 2^prefixBits parts it wants. */
  prefixBits: field.u8,
  /** Without `prefixBits`, each shard is a part, and a query hides which it wants. */
  shards: field.u8,
  /** In each part. */
  segments: field.u32,
  segmentBuckets: field.u16,
  tagBytes: field.u8,
});

export interface PirPlan extends Layout {
  readonly prefixBits: number;
  readonly shards: number;
  readonly shape: Shape;
}

export const choicesFor = (sealedBytes: number): number => (sealedBytes > ONE_CHOICE_SEALED_BYTES ? 2 : 1);

/** An entry takes two bits of the bitmap, beside its tag and its label. */
export function bucketFor(tagBytes: number, sealedBytes: number): Pick<Layout, 'pages' | 'capacity'> {
  const capacityOf = (pages: number): number =>
    Math.floor((pages * PAGE_BYTES - CHECK_BYTES) / (tagBytes + sealedBytes + 1 / 4));
  const needsTwo = choicesFor(sealedBytes) === 1 ? sealedBytes > 0 : capacityOf(1) < LEAST_CAPACITY;
  const pages = needsTwo ? 2 : 1;
  return { pages, capacity: capacityOf(pages) };
}

/** Undefined unless every id has a place that a query can name. Otherwise a sender could make chosen ids fail. */
export function planOf(given: ValueOf<typeof Parameters>, sealedBytes: number): PirPlan | undefined {
  const { prefixBits, shards, segments, segmentBuckets, tagBytes } = given;
  const buckets = segments * segmentBuckets;
  if (prefixBits > MAX_PART_BITS || shards < 1 || shards > MAX_SHARDS) return undefined;
  if (buckets < 1 || tagBytes < 1 || tagBytes > MAX_TAG_BYTES) return undefined;
  const bucket = bucketFor(tagBytes, sealedBytes);
  const shape = shapeFor(buckets, bucket.pages, prefixBits > 0 ? 1 : shards);
  const parts = prefixBits > 0 ? 2 ** prefixBits : shards;
  return shape && { ...given, ...bucket, parts, sealedBytes, choices: choicesFor(sealedBytes), shape };
}

export function readPlan({
  parameters,
  sealedBytes,
}: {
  parameters: Uint8Array;
  sealedBytes: number;
}): PirPlan {
  const plan = planOf(Parameters.decode(parameters), sealedBytes);
  if (!plan) throw protocolError("it announced a table that the method 'pir' cannot have");
  return plan;
}

export const partBuckets = ({ segments, segmentBuckets }: PirPlan): number => segments * segmentBuckets;
export const bucketBytes = ({ pages }: PirPlan): number => pages * PAGE_BYTES;
export const tableBytes = (plan: PirPlan): number => plan.parts * partBuckets(plan) * bucketBytes(plan);

/** An entry that found no room in the table is sent to every client, as its whole id and its sealed label. */
export const stashEntryBytes = ({ sealedBytes }: Pick<PirPlan, 'sealedBytes'>): number =>
  ID_BYTES + sealedBytes;
/** What a table is planned for. */
export const USUAL_STASH_BYTES = 8192;
/** Past this a table is built anew, which keeps a query for one item within 170 KB. */
export const MAX_STASH_BYTES = 14_000;

/**
 * What vouches for a stash. It is masked by the request's seed, so that the stash of another request, with other
 * parts or of an older version, does not pass for "no match".
 */
export async function stashCheck(
  run: Run,
  plan: PirPlan,
  stash: Uint8Array,
  seed: Uint8Array,
): Promise<Uint8Array> {
  const count = stash.length / stashEntryBytes(plan);
  const { check } = await pirStashCheck(run, { layout: plan, stash, count }, { mayRunInPlace: true });
  return check.map((byte, at) => byte ^ seed[at]);
}

/** What each item adds to a request, and to its answer. */
export function itemBytes({ choices, pages }: PirPlan): { uploadBytes: number; downloadBytes: number } {
  return { uploadBytes: choices * QUERY_BYTES, downloadBytes: choices * pages * ANSWER_BYTES };
}

/** The most items under one secret. */
export const requestItems = ({ choices, pages }: PirPlan): number => MAX_REQUEST_PAGES / (choices * pages);
