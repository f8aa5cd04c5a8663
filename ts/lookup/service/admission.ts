// One budget of memory for the queries of a whole process, whatever carries them. Those that do not fit wait,
// and identities take turns. Past a second budget for the waiting ones, the server sheds load.
import { abortable, deferred, PsiError, threadCount, unref, within } from '../../runtime/index.ts';
import type { Conversation } from '../../wire/index.ts';

const MB = 2 ** 20;
/** What a query takes beside its buffers, while it runs and while it waits. It counts garbage that a wait has aged. */
const RUNNING_OVERHEAD = MB / 4;
const WAITING_OVERHEAD = MB / 16;
/** An identity that holds some of a budget leaves the rest of it to newcomers. */
const SHARE = 3 / 4;
const MAX_WAIT_MS = 60_000;
const RETRY_SECONDS = 5;
/** While others wait, a running query gives way if its client moves less than this much in this long. */
const LEAST_PROGRESS_BYTES = 16 * 1024;
const STALL_MS = 15_000;
const WATCH_MS = 1000;

export interface Applicant {
  /** Queries of equal identities share one turn. */
  readonly identity: unknown;
  /** About what it holds while it runs, and the most that its client can make it hold before that. */
  readonly memoryBytes: number;
  readonly waitingBytes: number;
  readonly conversation: Conversation;
}

interface Place {
  readonly conversation: Conversation;
  readonly account: Account;
  readonly memoryBytes: number;
  readonly waitingBytes: number;
  start(): void;
  /** When its client last kept up, and the traffic until then. */
  progress?: { at: number; bytes: number };
  previous?: Place;
  next?: Place;
}

/** One identity's queries. Those that wait form a linked list, so that any of them can leave at once. */
interface Account {
  readonly identity: unknown;
  running: number;
  first?: Place;
  last?: Place;
}

function busy(): PsiError {
  const message = `The server is busy. Try again in ${RETRY_SECONDS} seconds.`;
  return new PsiError('LIMIT', message, { retryAfter: RETRY_SECONDS });
}

export class Admission {
  readonly #budget: number;
  readonly #accounts = new Map<unknown, Account>();
  /** Accounts with a waiting query, in the order of their turns. Those with none running go first. */
  readonly #newcomers = new Set<Account>();
  readonly #holders = new Set<Account>();
  readonly #running = new Set<Place>();
  #runningBytes = 0;
  #waitingBytes = 0;
  #watch: ReturnType<typeof setTimeout> | undefined;

  /** Waiting queries may hold half of `budget` again. */
  constructor(budget: number = Math.max(256, 64 * threadCount()) * MB) {
    this.#budget = budget;
  }

  /** Runs `work` in its turn. Throws `LIMIT`, with `retryAfter`, if there is no room to wait or the wait is too long. */
  async run<T>(applicant: Applicant, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    const { identity, conversation } = applicant;
    const account = this.#accounts.get(identity) ?? { identity, running: 0 };
    const started = deferred();
    const place: Place = {
      conversation,
      account,
      // The largest queries must be able to run too, if only a few at a time.
      memoryBytes: Math.min(RUNNING_OVERHEAD + applicant.memoryBytes, this.#budget * (1 - SHARE)),
      waitingBytes: WAITING_OVERHEAD + applicant.waitingBytes,
      start: started.resolve,
    };
    const room = (this.#budget / 2) * (account.first ? SHARE : 1) - this.#waitingBytes;
    this.#accounts.set(identity, account);
    this.#enqueue(place);
    this.#startWaiting();
    try {
      if (!this.#running.has(place)) {
        if (place.waitingBytes > room) throw busy();
        this.#watch ??= unref(setTimeout(() => this.#evictStalled(), WATCH_MS));
        await within(abortable(started.promise, signal), MAX_WAIT_MS, () => {
          throw busy();
        });
      }
      return await work();
    } finally {
      this.#leave(place);
      this.#startWaiting();
    }
  }

  #enqueue(place: Place): void {
    const { account } = place;
    place.previous = account.last;
    if (account.last) account.last.next = place;
    else account.first = place;
    account.last = place;
    this.#waitingBytes += place.waitingBytes;
    this.#lineUp(account);
  }

  #dequeue(place: Place): void {
    const { account, previous, next } = place;
    if (previous) previous.next = next;
    else account.first = next;
    if (next) next.previous = previous;
    else account.last = previous;
    place.previous = place.next = undefined;
    this.#waitingBytes -= place.waitingBytes;
  }

  /** Puts an account in the line that suits it, where it keeps any place that it has. */
  #lineUp(account: Account): void {
    const line = account.first && (account.running > 0 ? this.#holders : this.#newcomers);
    for (const other of [this.#holders, this.#newcomers]) if (other !== line) other.delete(account);
    if (line) line.add(account);
    else if (account.running === 0) this.#accounts.delete(account.identity);
  }

  #leave(place: Place): void {
    if (this.#running.delete(place)) {
      this.#runningBytes -= place.memoryBytes;
      place.account.running--;
    } else this.#dequeue(place);
    this.#lineUp(place.account);
  }

  /** Nobody passes the one whose turn it is, so a large query is not starved by small ones. */
  #startWaiting(): void {
    for (;;) {
      const [account] = this.#newcomers.size > 0 ? this.#newcomers : this.#holders;
      const place = account?.first;
      const limit = this.#budget * (account?.running ? SHARE : 1);
      if (!place || this.#runningBytes + place.memoryBytes > limit) return;
      this.#dequeue(place);
      this.#running.add(place);
      this.#runningBytes += place.memoryBytes;
      account.running++;
      this.#holders.delete(account);
      this.#lineUp(account);
      place.start();
    }
  }

  #evictStalled(): void {
    const now = performance.now();
    const othersWait = this.#waitingBytes > 0;
    this.#watch = othersWait ? unref(setTimeout(() => this.#evictStalled(), WATCH_MS)) : undefined;
    for (const place of this.#running) {
      const { conversation, progress } = place;
      const bytes = conversation.bytesSent + conversation.bytesReceived;
      if (!othersWait) place.progress = undefined;
      else if (!progress || !conversation.awaitsPeer || bytes - progress.bytes >= LEAST_PROGRESS_BYTES) {
        place.progress = { at: now, bytes };
      } else if (now - progress.at >= STALL_MS) {
        void conversation.fail(
          new PsiError('TIMEOUT', 'The client is too slow, while others wait. Try again.'),
        );
      }
    }
  }
}

let shared: Admission | undefined;

export function processAdmission(): Admission {
  shared ??= new Admission();
  return shared;
}
