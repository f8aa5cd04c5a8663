import type { IncomingMessage, Server } from 'node:http';
import type { Limits } from '../lookup/index.ts';
import {
  checkLimits,
  checkQuota,
  GATE_OPTIONS,
  type GateOptions,
  ORIGINS,
  type ServerEvent,
} from '../lookup/internal.ts';
import { type Checks, checkOptions, is, PsiError } from '../runtime/index.ts';
import { HOST, type Tls } from './http-server.ts';
import type { Origins } from './origins.ts';

/** The options of `serve`. */
export interface ServeOptions extends GateOptions<IncomingMessage> {
  /** The default is 8080, and 0 takes a free one. */
  port?: number;
  /** The default is 127.0.0.1. */
  host?: string;
  /** An application's server to share, in place of `port`, `host` and `tls`. */
  server?: Server;
  /** The default is `/`. */
  path?: string;
  tls?: Tls;
  /** Also answers over HTTP, at the same address. */
  http?: boolean;
  /** The pages that may connect. The default is the same host, and on loopback any loopback page. */
  origins?: Origins;
  /** Addresses or ranges whose X-Forwarded-For counts. */
  trustProxy?: string[];
  limits?: Limits & {
    /** The default is 1,024. */
    connections?: number;
  };
  /** For logs and metrics. No event holds anything about an item. */
  onEvent?(event: ServerEvent): void;
}

const PEM = is.either(is.string, is.bytes);

const SERVE_OPTIONS: Checks = {
  port: is.integer(0, 65_535),
  host: HOST,
  server: is.withMethods('an http.Server, such as the result of app.listen()', 'on', 'address'),
  path: {
    expected: `a URL path, such as '/psi'`,
    test: (value) => typeof value === 'string' && /^\/[\w\-.~!$&'()*+,;=:@%/]*$/.test(value),
  },
  tls: is.object,
  http: is.boolean,
  origins: ORIGINS,
  ...GATE_OPTIONS,
  trustProxy: is.listOf(is.string),
  limits: is.object,
  onEvent: is.function,
};

export function checkServeOptions(given: ServeOptions | undefined): ServeOptions {
  const options = checkOptions(given, SERVE_OPTIONS);
  const { server, tls, quota, limits } = options;
  const clash = server && (['port', 'host', 'tls'] as const).find((name) => options[name] !== undefined);
  if (clash) {
    throw new PsiError(
      'INVALID_INPUT',
      `A shared 'server' has its own '${clash}'. Drop one of the two options.`,
    );
  }
  if (tls) {
    checkOptions(tls, { key: PEM, cert: PEM }, 'tls');
    if (!tls.key?.length || !tls.cert?.length) {
      throw new PsiError('INVALID_INPUT', "The option 'tls' needs both 'key' and 'cert'.");
    }
  }
  checkQuota(quota);
  if (limits) {
    const checks = { connections: is.integer(1), queryItems: is.anything, idleSeconds: is.anything };
    const { connections: _, ...exchange } = checkOptions(limits, checks, 'limits');
    checkLimits(exchange);
  }
  return options;
}
