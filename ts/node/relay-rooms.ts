// The relay's rooms and calls, and their limits. wire/invite.ts describes the conversation.

import { memoryQuotaStore } from '../lookup/internal.ts';
import { concatBytes, randomBytes, toHex } from '../runtime/index.ts';
import { ID_BYTES, MAX_CALLS_PER_ROOM, NOTICE_VERSION } from '../wire/invite.ts';
import type { Refusal } from '../wire/refusals.ts';
import type { RelaySocket } from './relay-socket.ts';

/** What the relay counts. Nothing here names a room or an address. */
export interface RelayCounters {
  carried(bytes: number): void;
  refused(reason: Refusal): void;
}

/** One address gets this part of the rooms and of the calls, but enough for an office on a small relay. */
const SHARES = 32;
const LEAST_SHARE = 16;
const ROOMS_PER_CALL = 4;
/** The rooms of one address may carry this many times `roomBytes` in an hour. */
const FULL_ROOMS_PER_HOUR = 4;
const ANSWER_MS = 20_000;
/** Counted for every message, so that empty ones are not free. */
const MESSAGE_OVERHEAD_BYTES = 64;

interface Room {
  readonly inviter: RelaySocket;
  bytes: number;
  calls: number;
}

/** A number of places, of which one address gets only its share. */
class Places {
  taken = 0;
  readonly #limit: number;
  readonly #byNetwork = new Map<string, number>();

  constructor(limit: number) {
    this.#limit = limit;
  }

  /** A socket keeps its place until it closes. False if there is none for it. */
  take(socket: RelaySocket): boolean {
    const held = this.#byNetwork.get(socket.network) ?? 0;
    if (this.taken >= this.#limit || held >= Math.max(LEAST_SHARE, this.#limit / SHARES)) return false;
    this.#change(socket.network, 1);
    socket.onClose(() => this.#change(socket.network, -1));
    return true;
  }

  #change(network: string, by: number): void {
    const held = (this.#byNetwork.get(network) ?? 0) + by;
    this.taken += by;
    if (held === 0) this.#byNetwork.delete(network);
    else this.#byNetwork.set(network, held);
  }
}

export class Rooms {
  readonly #roomBytes: number;
  readonly #waitMs: number;
  readonly #counters: RelayCounters;
  readonly #invitations: Places;
  readonly #calls: Places;
  readonly #traffic = memoryQuotaStore();
  readonly #rooms = new Map<string, Room>();
  /** By a call's id: what to do with the inviter's socket for it. */
  readonly #unanswered = new Map<string, (inviter: RelaySocket) => void>();

  constructor(
    {
      rooms = 2048,
      roomBytes = 2 ** 32,
      waitSeconds = 3600,
    }: Partial<Record<'rooms' | 'roomBytes' | 'waitSeconds', number>>,
    counters: RelayCounters,
  ) {
    this.#roomBytes = roomBytes;
    this.#waitMs = 1000 * waitSeconds;
    this.#counters = counters;
    this.#invitations = new Places(rooms);
    this.#calls = new Places(Math.max(LEAST_SHARE, rooms / ROOMS_PER_CALL));
  }

  get openInvitations(): number {
    return this.#invitations.taken;
  }

  get openCalls(): number {
    return this.#calls.taken;
  }

  /** Opens a room, for as long as its inviter stays. */
  open(inviter: RelaySocket): void {
    if (!this.#invitations.take(inviter)) {
      this.#refuse('full', inviter);
      return;
    }
    const id = announce(inviter);
    const expiry = setTimeout(() => this.#refuse('expired', inviter), this.#waitMs);
    this.#rooms.set(id, { inviter, bytes: 0, calls: 0 });
    inviter.onClose(() => {
      clearTimeout(expiry);
      this.#rooms.delete(id);
    });
  }

  /** A room's id makes this socket a caller, and a call's id the inviter's end of that call. */
  enter(id: string, socket: RelaySocket): void {
    const room = this.#rooms.get(id);
    const answer = this.#unanswered.get(id);
    if (room) this.#call(room, socket);
    else if (answer) answer(socket);
    else this.#refuse('gone', socket);
  }

  #call(room: Room, caller: RelaySocket): void {
    if (room.calls >= MAX_CALLS_PER_ROOM || !this.#calls.take(caller)) {
      this.#refuse('full', caller);
      return;
    }
    const id = announce(room.inviter);
    const patience = setTimeout(() => {
      stopWaiting();
      this.#refuse('gone', caller);
    }, ANSWER_MS);
    const stopWaiting = (): void => {
      clearTimeout(patience);
      this.#unanswered.delete(id);
    };
    room.calls++;
    caller.hold();
    caller.onClose(() => {
      room.calls--;
      stopWaiting();
    });
    this.#unanswered.set(id, (inviter) => {
      stopWaiting();
      this.#join(room, caller, inviter);
    });
  }

  #join(room: Room, caller: RelaySocket, inviter: RelaySocket): void {
    const hourly = { items: FULL_ROOMS_PER_HOUR * this.#roomBytes, seconds: 3600 };
    let isOver = false;
    const end = (reason?: Refusal): void => {
      if (isOver) return;
      isOver = true;
      clearTimeout(silence);
      if (reason) this.#counters.refused(reason);
      for (const socket of [caller, inviter]) socket.close(reason);
    };
    const silence = setTimeout(end, this.#waitMs, 'expired');
    const count = (length: number): void => {
      if (isOver) return;
      const bytes = length + MESSAGE_OVERHEAD_BYTES;
      silence.refresh();
      this.#counters.carried(length);
      room.bytes += bytes;
      if (room.bytes > this.#roomBytes) end('bytes');
      void this.#traffic.take(room.inviter.network, bytes, hourly).then(({ ok }) => ok || end('bytes'));
    };
    caller.forwardTo(inviter, count);
    inviter.forwardTo(caller, count);
    for (const socket of [caller, inviter]) socket.onClose(() => end());
  }

  #refuse(reason: Refusal, socket: RelaySocket): void {
    this.#counters.refused(reason);
    socket.close(reason);
  }
}

/** Tells an inviter of a fresh id, and returns it as it stands in a path. */
function announce(inviter: RelaySocket): string {
  const id = randomBytes(ID_BYTES);
  inviter.send(concatBytes([Uint8Array.of(NOTICE_VERSION), id]));
  return toHex(id);
}
