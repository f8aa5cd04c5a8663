// Mixed traffic against a set that changes all the while, with a check of every answer.
import { once, setMaxListeners } from 'node:events';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { WebSocket } from 'ws';
import { type Client, connect, dial, type Entry, type Item, Sender } from '../../ts/index.ts';
import { fileCache, saveSender } from '../../ts/node/index.ts';
import { updateSetFile } from '../../ts/node/set-file.ts';
import { randomBytes } from '../../ts/runtime/index.ts';
import { type Command, startCommand } from './service.ts';

export const SET_SIZE = 2 ** 12;
const GENERATION_SIZE = 4;
/** A query asks about this many generations, and about this many lasting items and absent ones. */
const ASKED = 8;
export const QUERY_SIZE = ASKED * (GENERATION_SIZE + 2);

const numbers = (first: number, count: number): number[] =>
  Array.from({ length: count }, (_, i) => first + i);
const generation = (nth: number): number[] => numbers(2 ** 20 + nth * GENERATION_SIZE, GENERATION_SIZE);

/** A set of lasting items and one generation of passing ones. Each update replaces that generation by the next. */
export class ChangingSet {
  /** The number of right answers, by method. */
  readonly answers = new Map<string, number>();
  wrong = 0;
  /** The longest time after an update had ended at which a query began that still met the version before it. */
  lagMs = 0;
  /** When each generation was stored. */
  readonly #storedAt = [0];

  /** `fhe-direct` takes items of four bytes, without labels. */
  constructor(private readonly isDirect = false) {}

  get updates(): number {
    return this.#storedAt.length - 1;
  }

  entries(nth = 0): Entry[] {
    return [...numbers(0, SET_SIZE), ...generation(nth)].map((number) => this.#entry(number));
  }

  /** `store` gets the change, and the whole set after it. Calls must not overlap. */
  async update(
    store: (change: { remove: Item[]; add: Entry[] }, whole: () => Entry[]) => Promise<unknown>,
  ): Promise<void> {
    const next = this.updates + 1;
    const remove = generation(next - 1).map((number) => this.#item(number));
    await store({ remove, add: generation(next).map((number) => this.#entry(number)) }, () =>
      this.entries(next),
    );
    this.#storedAt.push(performance.now());
  }

  /** A right answer holds every lasting item, no absent one, and exactly one generation, whole. */
  async ask(client: Client, signal?: AbortSignal): Promise<void> {
    const began = performance.now();
    const recent = numbers(Math.max(0, this.updates - 3), ASKED);
    const lasting = numbers(SET_SIZE - ASKED, ASKED);
    const asked = [...lasting, ...numbers(SET_SIZE, ASKED), ...recent.flatMap(generation)];
    const { matches, stats } = await client.intersect(
      asked.map((number) => this.#item(number)),
      { signal },
    );
    const answer = matches.map(({ index, label }) => `${asked[index]} ${label}`).join();
    const met = recent.find(
      (nth) =>
        answer ===
        [...lasting, ...generation(nth)].map((number) => `${number} ${this.#label(number)}`).join(),
    );
    if (met === undefined) {
      this.wrong++;
      return console.error(`A wrong answer by ${stats.method}: ${answer}`);
    }
    this.answers.set(stats.method, (this.answers.get(stats.method) ?? 0) + 1);
    this.lagMs = Math.max(this.lagMs, began - (this.#storedAt[met + 1] ?? began));
  }

  async visit(url: string, options: Parameters<typeof connect>[1]): Promise<void> {
    const client = await connect(url, options);
    await this.ask(client).finally(() => client.close());
  }

  #item(number: number): Item {
    return this.isDirect ? new Uint8Array(Uint32Array.of(number).buffer) : `user${number}@example.com`;
  }

  #label(number: number): string | undefined {
    return this.isDirect ? undefined : `label of ${number}`;
  }

  #entry(number: number): Entry {
    return this.isDirect ? this.#item(number) : { item: this.#item(number), label: this.#label(number)! };
  }
}

/** Repeats actions until the end, and notes their failures. */
export class Schedule {
  readonly failures: string[] = [];

  /** Every pause is divided by `haste`. */
  constructor(
    readonly end: AbortSignal,
    private readonly haste = 1,
  ) {
    setMaxListeners(0, end);
  }

  /** Gives how often the action has succeeded. */
  async every(seconds: number, act: () => Promise<unknown>): Promise<number> {
    let count = 0;
    const pause = (): number => ((1000 * seconds) / this.haste) * (0.5 + Math.random());
    while (await sleep(pause(), true, { signal: this.end }).catch(() => false)) {
      await act().then(
        () => count++,
        (error: unknown) => {
          console.error(new Date().toISOString(), error);
          this.failures.push(String(error));
        },
      );
    }
    return count;
  }
}

/** One peer that vanishes, and one that sends garbage. */
async function misbehave(url: string): Promise<void> {
  const socket = new WebSocket(url);
  await once(socket, 'open');
  socket.terminate();
  const channel = await dial(url);
  await channel.send(randomBytes(100));
  channel.close();
}

/** Starts a `dh` server that follows a file. `run` brings on lasting, idling, returning and first-time clients. */
export async function serverOfFile(
  folder: string,
): Promise<{ server: Command; set: ChangingSet; run(schedule: Schedule): Promise<void> }> {
  const [set, path] = [new ChangingSet(), join(folder, 'dh.set')];
  const sender = await Sender.create(set.entries(), { method: 'dh', labelBytes: 32 });
  await saveSender(sender, path);
  const { publicKey } = sender;
  await sender.close();
  const server = await startCommand('serve', path, '--port', '0', '--idle-seconds', '10', '--no-quota');
  const url = server.firstLine;

  async function run(schedule: Schedule): Promise<void> {
    const cache = fileCache(join(folder, 'cache'));
    const [steady, sleepy] = [await connect(url), await connect(url, { publicKey })];
    const abort = (): Promise<void> =>
      set
        .ask(steady, AbortSignal.timeout(Math.floor(Math.random() * 20)))
        .catch((error) => (error.code === 'ABORTED' ? undefined : Promise.reject(error)));
    await Promise.all([
      schedule.every(0.5, () => set.ask(steady)),
      schedule.every(20, () => set.ask(sleepy)),
      schedule.every(2, () => set.visit(url, { cache })),
      schedule.every(5, () => set.visit(url, { cache: false })),
      schedule.every(2, abort),
      schedule.every(2, () => misbehave(url)),
      schedule.every(10, () => set.update((change) => updateSetFile(path, (saved) => saved.update(change)))),
    ]);
    await Promise.all([steady.close(), sleepy.close()]);
  }
  return { server, set, run };
}
