// The flags that say where a server listens, and for whom. `serve` and `relay` share them.
import type { Command } from 'commander';
import type { ServeOptions } from '../node/serve-options.ts';
import { usage } from './errors.ts';
import { port } from './flags.ts';
import { readWhole } from './secrets.ts';

export interface AddressFlags {
  port?: number;
  host?: string;
  path?: string;
  tlsKey?: string;
  tlsCert?: string;
  origins?: string[];
  trustProxy?: string[];
}

export function addAddressFlags(command: Command): void {
  command
    .optionsGroup('The server:')
    .option('-p, --port <n>', 'default: 8080; 0 takes a free one', port)
    .option('--host <address>', 'default: 127.0.0.1')
    .option('--path <path>', 'default: /')
    .option('--tls-key <file>', 'serve wss://, with this PEM key')
    .option('--tls-cert <file>', 'and this PEM certificate');
}

export async function readAddress(
  flags: AddressFlags,
): Promise<Pick<ServeOptions, 'port' | 'host' | 'path' | 'tls' | 'origins' | 'trustProxy'>> {
  const { port, host, path, tlsKey, tlsCert, origins, trustProxy } = flags;
  if ((tlsKey === undefined) !== (tlsCert === undefined))
    throw usage('Give both --tls-key and --tls-cert, or neither.');
  return {
    ...{ port, host, path, trustProxy },
    tls: tlsKey && tlsCert ? { key: await readWhole(tlsKey), cert: await readWhole(tlsCert) } : undefined,
    origins: origins?.includes('*') ? '*' : origins,
  };
}
