// Spoils one message between two parties, and checks how both end.
import { setTimeout as sleep, setImmediate as turn } from 'node:timers/promises';
import { expect, vi } from 'vitest';
import { type Channel, concatBytes } from '../../ts/runtime/index.ts';
import { decodeFrame, encodeFrame } from '../../ts/wire/frames.ts';
import { channelPair } from '../../ts/wire/index.ts';
import { stopClock } from './clock.ts';
import { expectNoWasmLeak, guarded } from './guards.ts';
import { MESSAGE_NAMES } from './message-names.ts';
import { mutate } from './mutations.ts';
import { EFFORT, pick, seededBytes, seededDraws } from './random.ts';
import { recording } from './roles.ts';

type Party = (channel: Channel) => Promise<unknown>;

export interface Protocol {
  parties: [Party, Party];
  /** Whether the channel carries something other than frames. */
  sealed?: boolean;
}

/** The frame of a type that a party sends after `nth` others of that type. A message's type is its name. */
interface Target {
  side: number;
  type: string;
  nth: number;
}

/** `send` passes bytes on, `rewrite` gives the frame with another message in it, and `cut` closes the channel. */
type Fault = (frame: { bytes: Uint8Array; send; rewrite; cut; draw }) => unknown;

const flipBit = (bytes: Uint8Array, draw) => {
  const at = draw(bytes.length || 1);
  return bytes.map((byte, i) => (i === at ? byte ^ (1 << draw(8)) : byte));
};

/** An empty message can only grow. */
const shortened = (bytes: Uint8Array) => (bytes.length > 0 ? bytes.subarray(0, -1) : Uint8Array.of(0));

/** A stalled party sends nothing more, heartbeats included. */
const FAULTS: Record<string, Fault> = {
  cut: ({ cut }) => cut(),
  stall: () => {},
  duplicate: ({ bytes, send }) => send(bytes).then(() => send(bytes)),
  tear: ({ bytes, send }) => send(bytes.subarray(0, -1)),
  shorten: ({ send, rewrite }) => send(rewrite(shortened)),
  oversize: ({ send, rewrite }) => send(rewrite((message) => concatBytes([message, message]), 2 ** 32 - 1)),
  corrupt: ({ send, rewrite, draw }) => send(rewrite((message) => flipBit(message, draw))),
  garbage: ({ send, rewrite, draw }) => send(rewrite(({ length }) => seededBytes(draw(1e9), length))),
};
/** Most messages are random-looking bytes, so a change to their content may pass unnoticed. */
const OF_CONTENT = ['corrupt', 'garbage', 'mutate'];

/** Silence ends a link. It counts only from the first frame, though, since a peer may start late. */
const SILENCE_S = 35;
const LATE_START_S = 605;
/** Changed content can leave both sides alive and waiting, until the longest deadline in docs/errors-and-limits.md. */
const PATIENCE_S = 3605;

const isMessage = (type: string) => !['open', 'more', 'end'].includes(type);

function typeOf(bytes: Uint8Array, { sealed }: Protocol) {
  if (sealed) return 'sealed';
  const frame = decodeFrame(bytes);
  return frame.kind === 'message' ? (MESSAGE_NAMES.get(frame.tag) ?? `${frame.tag}`) : frame.kind;
}

function rewritten(bytes: Uint8Array, { sealed }: Protocol, change, length?: number) {
  if (sealed) return change(bytes);
  const frame = decodeFrame(bytes);
  const payload = change(frame.payload);
  return encodeFrame({
    ...frame,
    payload,
    length: length ?? frame.length + payload.length - frame.payload.length,
  });
}

/** What the parties send in a clean run, but for credit and heartbeats, whose timing varies. */
export async function targetsOf(protocol: Protocol): Promise<Target[]> {
  const channels = channelPair().map(recording);
  await Promise.all(protocol.parties.map((party, side) => party(channels[side])));
  return channels.flatMap(({ frames }, side) =>
    frames
      .map((bytes) => typeOf(bytes, protocol))
      .filter((type) => type !== 'credit' && type !== 'ping')
      .map((type, at, all) => ({
        side,
        type,
        nth: all.slice(0, at).filter((other) => other === type).length,
      })),
  );
}

async function untilIdle(ended: () => boolean) {
  for (let busy = true; busy && !ended(); ) {
    const before = process.cpuUsage();
    await sleep(200);
    busy = process.cpuUsage(before).user > 2000;
  }
}

/** Only a fault that may have to wait for a deadline moves the clock, and no further than to that deadline. */
async function passTime(kind: string, isFirstFrame: boolean, ended: () => boolean) {
  let seconds = 0;
  if (kind === 'stall') seconds = isFirstFrame ? LATE_START_S : SILENCE_S;
  if (OF_CONTENT.includes(kind)) seconds = PATIENCE_S;
  // Unlike silence, these deadlines count from the start of a wait, which work on a thread may still hold back.
  if (seconds > SILENCE_S) await untilIdle(ended);
  for (; seconds > 0 && !ended(); seconds--) {
    vi.advanceTimersByTime(1000);
    await turn();
  }
}

/**
 * Both parties must end under the guards, and leave no Wasm memory and no timer behind. No address at
 * example.com, which is what tests use as items, may show in a frame or an error. Gives the errors.
 */
async function strike(
  protocol: Protocol,
  { side, type, nth }: Target,
  kind: string,
  fault: Fault,
  seed = '',
) {
  const where = `${kind}${seed} of ${type} number ${nth} from party ${side}`;
  const channels = channelPair().map(recording);
  const { send, close: cut, frames } = channels[side];
  let [seen, struck, ended] = [0, false, false];
  const spoiling = async (bytes: Uint8Array) => {
    if (struck && kind === 'stall') return;
    if (typeOf(bytes, protocol) !== type || seen++ !== nth) return send(bytes);
    struck = true;
    void passTime(kind, frames.length === 0, () => ended);
    const rewrite = (change, length) => rewritten(bytes, protocol, change, length);
    await fault({ bytes, send, rewrite, cut, draw: seededDraws(where) });
  };
  channels[side] = { ...channels[side], send: spoiling };

  const restartClock = stopClock();
  let timers = [];
  const play = protocol.parties.map((party, at) => () => party(channels[at]));
  const errors = await guarded(where, ...play).finally(async () => {
    ended = true;
    await turn();
    timers = restartClock();
  });
  expect(struck, `${where}: it was never sent`).toBe(true);
  expect(timers.length, `${where}: timers are left`).toBe(0);
  await expectNoWasmLeak(where);
  const shown = [...channels.flatMap(({ frames }) => frames), ...errors.map(String)];
  expect(
    shown.some((text) => Buffer.from(text).includes('@example.com')),
    `${where}: an item shows`,
  ).toBe(false);
  // A sender takes a cut between two queries for a client that has left.
  const witnesses = kind === 'cut' ? errors : [errors[1 - side]];
  if (isMessage(type) && !protocol.sealed && !OF_CONTENT.includes(kind))
    expect(witnesses.some(Boolean), `${where}: it passed unnoticed`).toBe(true);
  return errors;
}

/** The pairs of a type and a fault that this test file has tried. */
const tried = new Set<string>();
/** How many more each protocol takes, at random. */
const SAMPLE = 3;

/**
 * Gives every message every fault, and cuts and stalls the other frames. At the usual effort it skips the
 * types that the same test file has already spoiled in that way, but for a sample.
 */
export async function survivesFaults(name: string, protocol: Protocol) {
  const cases = (await targetsOf(protocol)).flatMap((target) =>
    (isMessage(target.type) ? Object.keys(FAULTS) : ['cut', 'stall']).map((kind) => ({ target, kind })),
  );
  const draw = seededDraws(name);
  const sample = Array.from({ length: SAMPLE }, () => pick(cases, draw));
  for (const each of cases) {
    const { target, kind } = each;
    const key = `${target.type} ${kind}`;
    if (EFFORT > 1 || protocol.sealed || !tried.has(key) || sample.includes(each))
      await strike(protocol, target, kind, FAULTS[kind]);
    tried.add(key);
  }
}

/** Changes one message of one of these types in each round. Gives the codes that the parties ended with. */
export async function survivesMutations(
  protocol: Protocol,
  types: string[],
  rounds: number,
  change = mutate,
) {
  const targets = (await targetsOf(protocol)).filter(({ type }) => types.includes(type));
  const fault: Fault = ({ send, rewrite, draw }) => send(rewrite((message) => change(message, draw)));
  const codes = new Set<string | undefined>();
  for (let round = 0; round < rounds * EFFORT; round++) {
    const errors = await strike(protocol, targets[round % targets.length], 'mutate', fault, ` ${round}`);
    for (const error of errors) codes.add(error?.code);
  }
  return [...codes];
}
