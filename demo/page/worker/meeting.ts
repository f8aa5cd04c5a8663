// How two pages find each other. A guest connects as soon as the link opens, so that a dead link shows at once,
// but neither side sends anything until the guest agrees. Up to then, the link can be opened again.
import { type Channel, dial, invite, PsiError } from 'veilset';
import { Problem } from './wording.ts';

export interface Call {
  readonly channel: Channel;
  /** Resolves when the other side first sends, which stays unread. Rejects if it hangs up before. */
  readonly started: Promise<unknown>;
}

function watchFirstMessage(channel: Channel): Call {
  const started = channel.receive();
  let first: Promise<Uint8Array> | undefined = started;
  started.catch(() => undefined);
  const receive = (): Promise<Uint8Array> => {
    const next = first ?? channel.receive();
    first = undefined;
    return next;
  };
  // The library reads more of its own channels than the three methods, such as signs of life on a slow network.
  const watched = new Proxy(channel, {
    get(_, name): unknown {
      const member = Reflect.get(channel, name);
      return name === 'receive' ? receive : typeof member === 'function' ? member.bind(channel) : member;
    },
  });
  return { channel: watched, started };
}

function unreachable(address: string): (error: unknown) => never {
  return (error) => {
    if (!(error instanceof PsiError) || ['ABORTED', 'UNAUTHORIZED', 'LIMIT'].includes(error.code))
      throw error;
    const { host } = new URL(address);
    throw new Problem(
      `The relay at ${host} cannot be reached, or does not serve this page. Try again, or ask its operator.`,
    );
  };
}

export async function call(invitation: string, signal: AbortSignal): Promise<Call> {
  return watchFirstMessage(await dial(invitation, { signal }).catch(unreachable(invitation)));
}

export interface Waiting {
  onInvitation(url: string): void;
  /** How many have the link open. */
  onGuests(count: number): void;
}

/** Opens a room, and returns the channel of the first guest who agrees. The invitation is then used up. */
export async function waitForGuest(
  relay: string,
  { onInvitation, onGuests }: Waiting,
  signal: AbortSignal,
): Promise<Channel> {
  const room = await invite(relay, { signal }).catch(unreachable(relay));
  const guests = new Set<Channel>();
  let isWaiting = true;
  try {
    onInvitation(room.url);
    return await new Promise<Channel>((resolve, reject) => {
      let ended: unknown;
      // A guest who is already there may still agree after the invitation has expired.
      const update = (): void => {
        if (ended && guests.size === 0) reject(ended);
        else if (isWaiting) onGuests(guests.size);
      };
      const admit = async (): Promise<never> => {
        for (;;) {
          const { channel, started } = watchFirstMessage(await room.accept());
          guests.add(channel);
          update();
          started.then(
            () => {
              if (!isWaiting) return;
              isWaiting = false;
              guests.delete(channel);
              resolve(channel);
            },
            () => {
              guests.delete(channel);
              update();
            },
          );
        }
      };
      admit().catch((error: unknown) => {
        ended = error;
        update();
      });
      signal.addEventListener('abort', () => reject(new Problem('Cancelled.')));
    });
  } finally {
    isWaiting = false;
    for (const guest of guests) guest.close();
    await room.close();
  }
}
