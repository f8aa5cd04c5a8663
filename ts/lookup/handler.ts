import { checkOptions, is, PsiError } from '../runtime/index.ts';
import type { Sender } from './sender.ts';
import type { KnownEvent, ServerEvent } from './service/events.ts';
import { checkQuota, GATE_OPTIONS, type GateOptions, gatekeeper } from './service/gate.ts';
import { checkLimits, guarded } from './service/host.ts';
import { type SenderState, stateOf } from './service/state.ts';
import { answerRequest } from './transport/http-server.ts';
import { crossOrigin, ORIGINS, type Origins } from './transport/origins.ts';
import type { Limits } from './types.ts';

/** The options of `handler`. */
export interface HandlerOptions extends GateOptions<Request> {
  /** Whose quota a request spends where there is no `authorize`. By default all share one. */
  address?: (request: Request) => string | undefined;
  /** The pages that may ask. The default is the same host. */
  origins?: Origins;
  limits?: Limits;
  /** For logs and metrics. No event holds anything about an item. */
  onEvent?(event: ServerEvent): void;
}

/** Goes by shape, since frameworks bring their own classes. */
function checkRequest(request: Partial<Request> | undefined): void {
  if (typeof request?.url === 'string' && typeof request.headers?.get === 'function') return;
  throw new PsiError(
    'INVALID_INPUT',
    "The handler takes a Request of the Fetch API. In plain Node, use serve(sender, { http: true }) from 'veilset/node'.",
  );
}

/**
 * Answers lookups over HTTP, in anything that has `Request` and `Response`. It keeps nothing between requests, so any
 * replica with the same key can take any of them. A function in place of the sender runs for each request.
 *
 * @example
 * // app/api/psi/route.ts
 * export const GET = handler(sender), POST = GET;
 * @throws {PsiError} `INVALID_INPUT` for a bad sender or option. The returned function rejects only what is no `Request`.
 */
export function handler(
  sender: Sender | (() => Sender | Promise<Sender>),
  given?: HandlerOptions,
): (request: Request) => Promise<Response> {
  const checks = {
    ...GATE_OPTIONS,
    address: is.function,
    origins: ORIGINS,
    limits: is.object,
    onEvent: is.function,
  };
  const options = checkOptions(given, checks);
  if (typeof sender !== 'function') stateOf(sender);
  checkQuota(options.quota);
  const limits = checkLimits(options.limits);
  const onEvent = guarded<KnownEvent>(options.onEvent);
  const gateFor = gatekeeper(options, onEvent);
  const guard = crossOrigin(options.origins, onEvent);

  /** What the application's own code throws is logged, and is no client's business. */
  async function own<T>(during: 'authorize' | 'reload', work: () => T | Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      onEvent({ type: 'error', during, error });
      throw new PsiError('CONNECTION', 'The server cannot answer just now.');
    }
  }
  const current = (): Promise<SenderState> =>
    own('reload', async () => stateOf(typeof sender === 'function' ? await sender() : sender));

  return async (request) => {
    checkRequest(request);
    return guard(request, () =>
      answerRequest(request, {
        ...limits,
        current,
        async gate(token) {
          const network = await own('authorize', () => String(options.address?.(request) ?? 'everyone'));
          return gateFor(request, { network })(token);
        },
        onEvent,
        isPrivate: options.authorize !== undefined,
      }),
    );
  };
}
