// Each test plants one deviation in an otherwise honest party, under fixed randomness.
import { beforeEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { prtyPackTags } from '#kernels/prty';
import { NONE } from '../../ts/blocks/bins/index.ts';
import { Answer, Challenge } from '../../ts/blocks/prty/check.ts';
import { prtyShape } from '../../ts/blocks/prty/index.ts';
import { Corrections, UNANSWERED_SHARDS } from '../../ts/blocks/prty/oprf.ts';
import { TreeSums, Witnesses } from '../../ts/blocks/prty/trees.ts';
import { intersection } from '../../ts/pair/index.ts';
import { Gaps, Labels, Tags } from '../../ts/pair/intersection/join/tags.ts';
import { Evaluated, PublicKey } from '../../ts/pair/intersection/voprf.ts';
import { Hello, Opening } from '../../ts/pair/session/greeting.ts';
import { Ready } from '../../ts/pair/session/handshake.ts';
import { concatBytes } from '../../ts/runtime/index.ts';
import { Run } from '../../ts/runtime/run.ts';
import { channelPair } from '../../ts/wire/index.ts';
import { altering, claiming } from '../pair/support.ts';
import { seedChance } from '../support/chance.ts';
import { callKernel } from '../support/kernels.ts';
import { seededBytes } from '../support/random.ts';
import { messagesOf, recording } from '../support/roles.ts';

beforeEach(seedChance);

const honest = (channel) => channel;
const numbered = (count: number) => Array.from({ length: count }, (_, i) => `${i}`);

/** `sender` and `receiver` wrap that party's channel. Each side ends with its result or its error. */
async function play({
  sender = honest,
  receiver = honest,
  theirs = ['0', 'a'],
  mine = ['b', '0'],
  ...options
}) {
  const channels = channelPair().map(recording);
  const common = { method: 'prty', security: 'malicious', ...options };
  const [sent, received] = await Promise.all([
    intersection.send(sender(channels[0]), theirs, common).catch((error) => error),
    intersection.receive(receiver(channels[1]), mine, common).catch((error) => error),
  ]);
  const messages = messagesOf(channels[0].frames).concat(messagesOf(channels[1].frames));
  return { sent, received, count: ({ tag }) => messages.filter((message) => message.tag === tag).length };
}

/** Changes one message in place: the first of its type, or number `nth`. */
const spoiling =
  (message, spoil: (bytes: Uint8Array) => unknown, nth = 0) =>
  (channel) =>
    altering(channel, message, (bytes, seen) => {
      if (seen === nth) spoil(bytes);
      return bytes;
    });

const flip = (at: number) => (bytes: Uint8Array) =>
  bytes.set([bytes.at(at)! ^ 1], at < 0 ? bytes.length + at : at);

/** Flips one row's correction at some positions of the code. */
const flipRow = (row: number, positions: number[]) => (bytes: Uint8Array) => {
  for (const position of positions)
    bytes[16 * (256 * (row >> 7) + position) + ((row & 127) >> 3)] ^= 1 << (row & 7);
};
const SIXTEEN = Array.from({ length: 16 }, (_, i) => 16 * i + 3);

/** The sender's secret is the only draw of 128 bytes. */
function fixDelta(delta: Uint8Array) {
  const spy = vi.mocked(crypto.getRandomValues);
  const draw = spy.getMockImplementation();
  spy.mockImplementation((view) => {
    if (view.byteLength !== 128) return draw(view);
    view.set(delta);
    return view;
  });
}

/** Lets a test read or change what the receiver's search of the tags found. */
function onSearch(visit: (places: Uint32Array) => unknown) {
  const { invoke } = Run.prototype;
  const spy = vi.spyOn(Run.prototype, 'invoke').mockImplementation(async function (kernel, ...rest) {
    const result = await invoke.call(this, kernel, ...rest);
    if (kernel.name === 'prty_merge_tags') visit(result.places);
    return result;
  });
  onTestFinished(() => spy.mockRestore());
}

function expectCaught(error, text: string) {
  expect(error).toMatchObject({ code: 'PROTOCOL', message: expect.stringContaining(text) });
}

describe('a receiver in prty', () => {
  const { rows } = prtyShape({ receiverSize: 2, valueBytes: 16, checked: true });

  it.each([
    ['a column of the store', spoiling(Corrections, flipRow(100, SIXTEEN))],
    ['a spare column', spoiling(Corrections, flipRow(rows - 1, SIXTEEN))],
    ['one sum of its values', spoiling(Answer, flip(16 * 319))],
    ["the hash of its rows' sums", spoiling(Answer, flip(-1))],
  ])('gets no tag if it alters %s', async (_, receiver) => {
    const { sent, count } = await play({ receiver });
    expectCaught(sent, 'consistency check');
    expect([count(Gaps), count(Tags)]).toEqual([0, 0]);
  });

  it.each([
    ['first', 0],
    ['last', UNANSWERED_SHARDS],
  ])('gets no tag if it alters a column of the %s of many shards', async (_, shard) => {
    const receiver = spoiling(Corrections, flipRow(100, SIXTEEN), shard);
    const { sent, count } = await play({ receiver, mine: numbered(UNANSWERED_SHARDS * 2 ** 15 + 1) });
    expectCaught(sent, 'consistency check');
    expect([count(Gaps), count(Tags)]).toEqual([0, 0]);
  });

  it.each([0, 1, 8])(
    "passes with one position flipped only if that nibble of the sender's secret is 0: %i",
    async (nibble) => {
      fixDelta(new Uint8Array(128).fill(0xff).fill(0xf0 | nibble, 20, 21));
      const { sent, received } = await play({ receiver: spoiling(Corrections, flipRow(100, [40])) });
      if (nibble === 0) expect(received.matches).toEqual([{ index: 1, item: '0' }]);
      else expectCaught(sent, 'consistency check');
    },
  );

  it.each([
    ["both sums of a tree's layer", spoiling(TreeSums, (bytes) => [-64, -32].map((at) => flip(at)(bytes)))],
    ["a tree's sum of witnesses", spoiling(Witnesses, flip(32 * 200))],
    ['the hash of the witnesses', spoiling(Witnesses, flip(-1))],
  ])('gets no challenge if it alters %s', async (_, receiver) => {
    const { sent, count } = await play({ receiver });
    expectCaught(sent, 'trees');
    expect(count(Challenge)).toBe(0);
  });

  it.each([
    ['corrections', Corrections, Challenge],
    ['answer', Answer, Gaps],
  ])('gets nothing for withholding its last %s', async (_, withheld, wanted) => {
    const receiver = (channel) =>
      altering(channel, withheld, () => {
        setTimeout(() => channel.close(), 300);
        return [];
      });
    const { sent, count } = await play({ receiver });
    expect([sent.code, count(wanted)]).toEqual(['CONNECTION', 0]);
  });
});

describe('a sender in prty', () => {
  it('cannot open another share of the seed than it committed to', async () => {
    const { received, count } = await play({ sender: spoiling(Opening, flip(0)) });
    expectCaught(received, 'committed');
    expect(count(Corrections)).toBe(0);
  });

  it('gets one answer for two challenges', async () => {
    const sender = (channel) => altering(channel, Challenge, (bytes) => [bytes, bytes.toReversed()]);
    const { received, count } = await play({ sender });
    expectCaught(received, 'something other than');
    expect(count(Answer)).toBe(1);
  });

  it('changes no result with a secret of zero', async () => {
    fixDelta(new Uint8Array(128));
    expect((await play({})).received.matches).toEqual([{ index: 1, item: '0' }]);
  });
});

it.each(['sender', 'receiver'])('the seed depends on the greeting that the %s sent', async (side) => {
  const lie = (channel) => claiming(channel, Hello, { bandwidth: 99 });
  expect((await play({ method: 'voprf' })).received.matches).toHaveLength(1);
  expect((await play({ method: 'voprf', [side]: lie })).received.matches).toEqual([]);
});

describe('a sender in voprf', () => {
  const swap = (bytes: Uint8Array) => bytes.set(concatBytes([bytes.slice(32, 64), bytes.slice(0, 32)]));
  const generator = Buffer.from('e2f2ae0a6abc4e71a884a961c500515f58e30b6aa582dd8db6a65945e08d2d76', 'hex');

  it.each([
    ['swaps two evaluations', spoiling(Evaluated, swap)],
    ['alters its proof', spoiling(Evaluated, flip(-40))],
    ['shows another key', spoiling(PublicKey, (bytes) => bytes.set(generator))],
    ['shows the identity as its key', spoiling(PublicKey, (bytes) => bytes.fill(0))],
  ])('is caught if it %s', async (_, sender) => {
    expectCaught((await play({ method: 'voprf', sender })).received, 'did not prove');
  });
});

describe('after either OPRF', () => {
  const method = 'voprf';
  const tag = (last: number) => seededBytes('tag', 16).with(15, last);

  async function sending(tags: Uint8Array[], extraGap = 0) {
    const gaps = new Uint8Array(1);
    const list = { total: 2, highBits: 1, first: 0, count: 2, stride: 16 };
    const { body } = await callKernel(prtyPackTags, { ...list, tags, gaps });
    gaps[0] |= extraGap;
    return (channel) =>
      altering(
        altering(channel, Gaps, () => gaps),
        Tags,
        () => body,
      );
  }

  it.each([[['0', 'a']], [['x']]])(
    'a receiver with %j refuses tags that are repeated, unsorted or surplus',
    async (mine) => {
      expect(
        (await play({ method, mine, sender: await sending([tag(1), tag(2)]) })).received.matches,
      ).toEqual([]);
      for (const sender of await Promise.all([
        sending([tag(1), tag(1)]),
        sending([tag(2), tag(1)]),
        sending([tag(1), tag(2)], 0x80),
      ])) {
        expectCaught((await play({ method, mine, sender })).received, 'each above the last');
      }
      const twice = (channel) => altering(channel, Tags, (bytes) => [bytes, bytes]);
      expectCaught((await play({ method, mine, sender: twice })).received, 'more than was expected');
    },
  );

  it('a receiver cannot mark a tag that it lacks', async () => {
    onSearch((places) => places.fill(0, 0, 1));
    const { sent } = await play({ method, mutual: true, theirs: numbered(200), mine: ['x'] });
    expectCaught(sent, 'no receipt');
  });

  it('a receiver can only leave matches out', async () => {
    onSearch((places) => places.fill(NONE, 0, 1));
    const { sent } = await play({ method, mutual: true, theirs: numbered(3), mine: numbered(3) });
    expect(sent.matches).toHaveLength(2);
  });

  it('no label is an error, whatever the sender seals', async () => {
    const theirs = numbered(40).map((item) => ({ item, label: item }));
    const sender = spoiling(Labels, (bytes) => bytes.set(seededBytes('noise', bytes.length)));
    const { matches } = (await play({ method, sender, theirs, mine: numbered(40) })).received;
    expect(matches).toHaveLength(40);
    expect(Math.max(...matches.map(({ label = '' }) => label.length))).toBe(16);
  });

  it("a receiver does not learn what a matched record's later keys match", async () => {
    const found: number[] = [];
    onSearch((places) => found.push(places.filter((place) => place !== NONE).length));
    const records = (...pairs: string[]) => pairs.map(([email, phone]) => ({ email, phone }));
    const normalize = { email: 'none', phone: 'none' };
    await play({ method, normalize, theirs: records('a1', 'b2', 'c3'), mine: records('a2', 'x3') });
    expect(found).toEqual([1, 1]);
  });

  it.each([
    '[]',
    '{"kinds":[2]}',
    '{"kinds":[1,1]}',
    '{"labelBytes":4097}',
    '{"labelBytes":"16"}',
    '{"labelColumns":[1]}',
  ])('a sender of bare keys cannot announce %s', async (terms) => {
    const { received } = await play({ method, sender: (channel) => claiming(channel, Ready, { terms }) });
    expect(received.code).toBe('PROTOCOL');
  });

  it.each(['null', '{"kinds":[2]}', '{"kinds":[1,1,0]}', '{"kinds":[3,-1]}', '{"kinds":[1,9999]}'])(
    'a receiver of two kinds cannot announce %s',
    async (terms) => {
      const records = [{ a: '1', b: '2' }];
      const receiver = (channel) => claiming(channel, Ready, { terms });
      const normalize = { a: 'none', b: 'none' };
      expect((await play({ method, receiver, normalize, theirs: records, mine: records })).sent.code).toBe(
        'PROTOCOL',
      );
    },
  );
});
