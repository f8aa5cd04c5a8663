import { setMaxListeners } from 'node:events';
import pMap from 'p-map';
import { bytesOf, equalBytes, PsiError } from '../runtime/index.ts';
import { loadS3 } from './peers.ts';
import { FEW_AT_ONCE, type Store } from './store.ts';

type S3Error = Error & { code?: string; $metadata?: { httpStatusCode?: number } };

const BAD_CREDENTIALS = ['CredentialsProviderError', 'ExpiredToken', 'InvalidToken'];
/** The SDK's 50 would be full with four queries for buckets, and its timeout counts the wait for a socket. */
const AGENT = { maxSockets: 1024 };
/** The SDK's own retries end with the headers, so a body that breaks off is asked for again here. */
const BODY_ATTEMPTS = 3;

/** The endpoint, the region and the credentials come from the AWS SDK's usual settings. */
export async function s3Store(Bucket: string, name: string): Promise<Store> {
  const sdk = await loadS3();
  const { AWS_ENDPOINT_URL_S3, AWS_ENDPOINT_URL } = process.env;
  const client = new sdk.S3Client({
    // Other servers than Amazon's seldom have a host name for each bucket.
    forcePathStyle: Boolean(AWS_ENDPOINT_URL_S3 || AWS_ENDPOINT_URL),
    requestHandler: { connectionTimeout: 10_000, socketTimeout: 60_000, httpAgent: AGENT, httpsAgent: AGENT },
    // Every reader checks what it gets. Some releases' own check never ends if the connection drops.
    responseChecksumValidation: 'WHEN_REQUIRED',
    // Several other servers refuse the newer checksum headers. The request's signature covers the body.
    requestChecksumCalculation: 'WHEN_REQUIRED',
  });
  const prefix = name && `${name}/`;
  const location = `s3://${Bucket}/${name}`;
  const failed = (error: Error): never => {
    throw storeError(error, location);
  };

  async function download(Key: string, Range?: string, abortSignal?: AbortSignal): Promise<Uint8Array> {
    for (let attempt = 1; ; attempt++) {
      const { Body } = await client.send(new sdk.GetObjectCommand({ Bucket, Key, Range }), { abortSignal });
      try {
        return bytesOf(await Body!.transformToByteArray());
      } catch (error) {
        if (attempt === BODY_ATTEMPTS) throw error;
      }
    }
  }

  const store: Store = {
    location,
    get(object, span, signal) {
      // One query has many reads under way.
      if (signal) setMaxListeners(0, signal);
      return download(prefix + object, span && `bytes=${span.start}-${span.end - 1}`, signal).catch(
        (error: S3Error) => {
          // The object ends before the span starts.
          if (error.$metadata?.httpStatusCode === 416) return new Uint8Array();
          return error instanceof sdk.NoSuchKey ? undefined : failed(error);
        },
      );
    },
    async put(object, parts) {
      const Body = Buffer.concat(parts);
      await client.send(new sdk.PutObjectCommand({ Bucket, Key: prefix + object, Body })).catch(failed);
    },
    async replace(object, expected, parts) {
      const Key = prefix + object;
      const { Body, ETag } = await client.send(new sdk.GetObjectCommand({ Bucket, Key })).catch(failed);
      if (!equalBytes(await Body!.transformToByteArray().catch(failed), expected)) return false;
      try {
        await client.send(
          new sdk.PutObjectCommand({ Bucket, Key, Body: Buffer.concat(parts), IfMatch: ETag }),
        );
      } catch (error) {
        const status = (error as S3Error).$metadata?.httpStatusCode;
        if (status === 409 || status === 412) return false;
        // On a server without conditional writes, only the comparison above protects the object.
        await (status === 501 ? store.put(object, parts) : failed(error as Error));
      }
      return true;
    },
    async list(folder) {
      const objects = [];
      try {
        for await (const page of sdk.paginateListObjectsV2(
          { client },
          { Bucket, Prefix: `${prefix}${folder}/` },
        )) {
          for (const { Key, LastModified } of page.Contents ?? []) {
            objects.push({ name: Key!.slice(prefix.length), modified: LastModified!.getTime() });
          }
        }
      } catch (error) {
        failed(error as Error);
      }
      return objects;
    },
    async remove(object) {
      await client.send(new sdk.DeleteObjectCommand({ Bucket, Key: prefix + object })).catch(failed);
    },
    async removeFolder(folder) {
      await pMap(await store.list(folder), ({ name }) => store.remove(name), FEW_AT_ONCE);
    },
    close: () => client.destroy(),
  };
  return store;
}

function storeError(cause: S3Error, location: string): PsiError {
  const what = `Cannot use ${location} (${cause.code ?? cause.name}).`;
  if (cause.$metadata?.httpStatusCode === 403 || BAD_CREDENTIALS.includes(cause.name)) {
    return new PsiError(
      'UNAUTHORIZED',
      `${what} Check the AWS credentials, and that they may list, get, put and delete there.`,
      { cause },
    );
  }
  if (cause.name === 'NoSuchBucket') {
    return new PsiError('INVALID_INPUT', `${what} Create the bucket, or check its name.`, { cause });
  }
  return new PsiError('CONNECTION', `${what} Check AWS_REGION, AWS_ENDPOINT_URL and the network.`, { cause });
}
