import { afterEach, expect, it, vi } from 'vitest';
import { PsiError } from '../../ts/runtime/index.ts';
import { encodeFrame, type Frame, MAX_PAYLOAD_BYTES } from '../../ts/wire/frames.ts';
import * as wire from '../../ts/wire/index.ts';
import { eventually } from '../support/eventually.ts';
import { seededBytes } from '../support/random.ts';
import { playRole, recording, runRoles } from '../support/roles.ts';

const { both, channelPair, drive, field, Link, message, send } = wire;
const Blob = message.raw('test.blob');
const Note = message('test.note', {
  count: field.u64,
  names: field.list(field.string),
  extra: field.optional(field.struct({ flag: field.bool, key: field.fixed(2), rate: field.f64 })),
});
const sameBytes = (a: Uint8Array, b: Uint8Array) => Buffer.from(a).equals(b);

afterEach(() => vi.useRealTimers());

it.each([0, 1, MAX_PAYLOAD_BYTES, MAX_PAYLOAD_BYTES + 1, 20 << 20])(
  'carries %i bytes both ways at once',
  async (size) => {
    const bytes = seededBytes(size, size);
    const role = () => both(send(Blob, bytes), wire.expect(Blob, { exactly: size }));
    const { results } = await runRoles(role, role);
    expect(results.map(([, received]) => sameBytes(received, bytes))).toEqual([true, true]);
  },
);

it('keeps the released frame layout', () => {
  const frame = encodeFrame({
    kind: 'message',
    stream: 2,
    tag: Blob.tag,
    length: 1,
    payload: Uint8Array.of(9),
  });
  expect(Buffer.from(frame).toString('hex')).toMatchInlineSnapshot(`"010200000016b0886b0100000009"`);
  // The published FNV-1a test value.
  expect(message.raw('foobar').tag).toBe(0xbf9cf968);
});

it('round-trips a schema, and refuses every truncation and extension', () => {
  const note = {
    count: 2 ** 53 - 1,
    names: ['\uFEFFé', ''],
    extra: { flag: true, key: Uint8Array.of(1, 2), rate: 0.5 },
  };
  const bytes = Note.encode(note);
  expect(Note.decode(bytes)).toEqual(note);
  for (let length = 0; length < bytes.length; length++) {
    expect(() => Note.decode(bytes.subarray(0, length))).toThrow(PsiError);
  }
  expect(() => Note.decode(Uint8Array.of(...bytes, 0))).toThrow(PsiError);
  expect(message('test.hello', { a: field.u8 }, { extensible: true }).decode(Uint8Array.of(1, 2))).toEqual({
    a: 1,
  });
});

it('leaves the channel clean for whatever follows a run', async () => {
  const [a, b] = channelPair();
  const first = playRole(a, () => send(Blob, seededBytes(1, 3 << 20))).then(() => a.send(Uint8Array.of(42)));
  await Promise.all([first, playRole(b, () => wire.expect(Blob, { atMost: 4 << 20 }))]);
  await b.send(Uint8Array.of(43));
  expect([...(await b.receive()), ...(await a.receive())]).toEqual([42, 43]);
});

it('sends no more than its credit to a peer that does not read', async () => {
  const [a, b] = channelPair().map(recording);
  new Link(b);
  const sending = drive(new Link(a, { patienceMs: 50 }).main, send(Blob, new Uint8Array(4 << 20)));
  await expect(sending).rejects.toMatchObject({ code: 'TIMEOUT' });
  expect(Buffer.concat(a.frames).length).toBeLessThan(512 * 1024);
});

const full = { kind: 'more', stream: 0, payload: new Uint8Array(MAX_PAYLOAD_BYTES) } as const;
it.each<[string, Frame[]]>([
  ['more than its credit', [full, full, full]],
  ['a flood of empty frames', Array(3000).fill({ ...full, payload: new Uint8Array() })],
  ['a stream that is not open', [{ kind: 'end', stream: 1 }]],
  ['a stream out of order', [{ kind: 'open', stream: 2 }]],
  ['too many streams', Array.from({ length: 9 }, (_, i) => ({ kind: 'open', stream: i + 1 }))],
])('refuses %s', async (_, frames) => {
  const [a, b] = channelPair();
  const { main } = new Link(b, { accepts: true });
  for (const frame of frames) await a.send(encodeFrame(frame)).catch(() => {});
  await eventually(() => expect(main.failure.reason).toMatchObject({ code: 'PROTOCOL' }));
});

it('refuses a peer that keeps asking and reads none of its refusals', async () => {
  const [a, b] = channelPair();
  const link = new Link({ ...b, send: () => new Promise(() => {}) }, { accepts: true });
  const refusing = (async () => {
    for (let stream = 1; stream <= 5000; stream++) {
      await a.send(encodeFrame({ kind: 'open', stream }));
      await (await link.accept()).fail(new PsiError('QUOTA', 'Later.'));
    }
  })();
  await expect(refusing).rejects.toMatchObject({ code: 'PROTOCOL' });
});

it('runs many streams side by side, and one failure spares the rest', async () => {
  const [a, b] = channelPair();
  const client = new Link(a);
  const server = new Link(b, { accepts: true });
  const serving = (async () => {
    for (let stream = await server.accept(); stream; stream = await server.accept()) {
      const own = stream;
      const echo = async function* () {
        const bytes = yield* wire.expect(Blob, { exactly: 1 });
        if (bytes[0] === 7) throw new PsiError('QUOTA', 'Later.', { retryAfter: 3 });
        yield* send(Blob, bytes);
      };
      drive(own, echo()).then(
        () => own.end(),
        () => {},
      );
    }
    await server.main.end();
  })();
  const asks = Array.from({ length: 40 }, async (_, i) => {
    const stream = await client.open();
    const [, bytes] = await drive(
      stream,
      both(send(Blob, Uint8Array.of(i)), wire.expect(Blob, { exactly: 1 })),
    );
    await stream.end();
    return bytes[0];
  });
  const answers = await Promise.all(
    asks.map((ask) => ask.catch(({ code, retryAfter }) => [code, retryAfter])),
  );
  expect(answers).toEqual(Array.from({ length: 40 }, (_, i) => (i === 7 ? ['QUOTA', 3] : i)));
  await Promise.all([client.main.end(), serving]);
});

it.each([
  [
    new PsiError('MISMATCH', 'Methods \x1b[2Jdiffer.'),
    'MISMATCH',
    'The peer reports: Methods \uFFFD[2Jdiffer.',
  ],
  [new PsiError('INVALID_INPUT', 'The bound 1250 is wrong.'), 'INVALID_INPUT', /^[^0-9]*$/],
  [new Error('ENOENT: /secret/1250'), 'CONNECTION', /^[^0-9]*$/],
])('tells the peer of %s only what it may know', async (error, code, text) => {
  const [a, b] = channelPair();
  void new Link(a).main.fail(error);
  const seen = await drive(new Link(b).main, wire.expect(Blob, { exactly: 1 })).catch((thrown) => thrown);
  expect(seen.code).toBe(code);
  expect(seen.message).toMatch(text);
});

it('outlasts a long computation by heartbeats, and notices a dead peer', async () => {
  vi.useFakeTimers();
  const [a, b] = channelPair();
  let dead = false;
  new Link({ ...a, send: async (bytes) => (dead ? undefined : a.send(bytes)) });
  const { main } = new Link(b);
  await vi.advanceTimersByTimeAsync(300_000);
  expect(main.failure.aborted).toBe(false);
  dead = true;
  await vi.advanceTimersByTimeAsync(34_000);
  expect(main.failure.reason).toMatchObject({ code: 'TIMEOUT' });
});

it('takes the newest common version', () => {
  expect(wire.negotiateVersion({ least: 1, most: 3 }, { least: 2, most: 9 })).toBe(3);
  expect(() => wire.negotiateVersion({ least: 1, most: 1 }, { least: 2, most: 2 })).toThrow(/Upgrade/);
});
