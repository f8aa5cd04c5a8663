// What a server tells its operator. No event holds an item, a token, an identity or a client's address.
import type { PsiErrorCode } from '../../runtime/index.ts';

export type KnownEvent =
  | { type: 'connect' }
  | { type: 'disconnect' }
  | { type: 'query'; method: string; items: number; ms: number }
  | { type: 'refused'; code: PsiErrorCode }
  | { type: 'failed'; code: PsiErrorCode }
  | { type: 'swap'; version: string; size: number }
  | { type: 'warning'; message: string }
  | { type: 'error'; during: 'authorize' | 'origins' | 'quota' | 'reload'; error: unknown };

type FieldOf<Event> = Event extends unknown ? keyof Event : never;

/** A test of `type` cannot rule this one out. Its fields are `never`, so that it adds nothing to the known ones' types. */
type LaterEvent = { type: string } & Record<Exclude<FieldOf<KnownEvent>, 'type'>, never>;

/**
 * What `onEvent` gets. Test its `type` to reach its fields. Later releases may add types and fields.
 *
 * @example
 * serve(sender, { onEvent: (event) => event.type === 'query' && console.log(event.items, event.ms) });
 */
export type ServerEvent = KnownEvent | LaterEvent;
