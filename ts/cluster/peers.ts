// The optional peer dependencies, which one machine alone never needs. Each import stands directly in a
// `try`, which tells an application's bundler that the package may be absent.
import { PsiError } from '../runtime/index.ts';

export async function loadS3(): Promise<typeof import('@aws-sdk/client-s3')> {
  try {
    return await import('@aws-sdk/client-s3');
  } catch (cause) {
    throw explain('@aws-sdk/client-s3', cause);
  }
}

export async function loadBullMq(): Promise<typeof import('bullmq')> {
  try {
    return await import('bullmq');
  } catch (cause) {
    throw explain('bullmq', cause);
  }
}

export async function loadRedis(): Promise<typeof import('ioredis')> {
  try {
    return await import('ioredis');
  } catch (cause) {
    throw explain('ioredis', cause);
  }
}

function explain(name: string, cause: unknown): unknown {
  if (!(cause as NodeJS.ErrnoException).code?.includes('MODULE_NOT_FOUND')) return cause;
  return new PsiError('UNSUPPORTED', `This needs the package ${name}. Run: npm install ${name}`, { cause });
}
