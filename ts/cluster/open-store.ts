import { resolve } from 'node:path';
import { PsiError } from '../runtime/index.ts';
import { directoryStore } from './directory-store.ts';
import { s3Store } from './s3-store.ts';
import type { Store } from './store.ts';

export async function openStore(location: string): Promise<Store> {
  if (typeof location === 'string') {
    const [, bucket, name = ''] = /^s3:\/\/([^/]+)(?:\/(.*?))?\/*$/.exec(location) ?? [];
    if (bucket) return s3Store(bucket, name);
    if (location !== '' && !/^\w+:\/\//.test(location)) return directoryStore(resolve(location));
  }
  throw new PsiError('INVALID_INPUT', 'The location of a published set is s3://bucket/name, or a directory.');
}

export async function withStore<T>(location: string, use: (store: Store) => Promise<T>): Promise<T> {
  const store = await openStore(location);
  try {
    return await use(store);
  } finally {
    store.close();
  }
}
