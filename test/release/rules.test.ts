// Which version of the normalizers' rules is used between the two releases, and by a stored set.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { failureCode, first, ROLES, today } from './releases.ts';

/** For each normalizer, well-formed keys as one side and as the other spells them. */
const WELL_FORMED = {
  text: [
    [' Mu\u0308ller', 'Müller'],
    ['می\u200cخواهم', 'می\u200cخواهم '],
    ['007', '007'],
  ],
  name: [
    ['STRAUẞ', 'Strauss'],
    ['O’Neil', "o'neil"],
  ],
  email: [
    ['Ada@Example.com', ' ada@example.com'],
    ["o'neil+x@example.com", "O'Neil+x@example.com"],
    ['ü@bücher.example', 'Ü@Bücher.example'],
  ],
  'email-gmail': [['A.da+x@gmail.com', 'ada@gmail.com']],
  phone: [
    ['030 123456', '+49 30 123456'],
    ['0044 7700 900123', 'tel:+447700900123'],
    ['+52 55 1234 5678', '+525512345678'],
  ],
  date: [['3 Apr 1980', '19800403']],
  hex: [
    ['00:1A:2B:3C:4D:50', '00:1a:2b:3c:4d:50'],
    ['AB'.repeat(20), 'ab'.repeat(20)],
  ],
};
const PASTED = '<ada@example.com>';
const PLAIN = 'ada@example.com';
const email = { normalize: 'email' };

async function owned(making) {
  const made = await making;
  onTestFinished(async () => void (await made.close()));
  return made;
}

async function ask(serving, sender, asking, keys) {
  const { url } = await owned(serving.serve(sender, { port: 0 }));
  const client = await owned(asking.connect(url, { cache: false }));
  return (await client.intersect(keys, { country: 'DE' })).matches.map(({ item }) => item);
}

async function pair(sending, sent, receiving, received, options) {
  const [near, far] = today.channelPair();
  const [, { matches }] = await Promise.all([
    sending.intersection.send(near, sent, options),
    receiving.intersection.receive(far, received, options),
  ]);
  return matches.map(({ item }) => item);
}

describe.each(ROLES)('%s', (_, sending, receiving) => {
  it.each(Object.entries(WELL_FORMED))('well-formed keys match under %s', async (normalize, spellings) => {
    const options = { normalize, country: 'DE' };
    const [held, asked] = [0, 1].map((side) => spellings.map((both) => both[side]));
    expect(await ask(sending, await owned(sending.Sender.create(held, options)), receiving, asked)).toEqual(
      asked,
    );
    expect(await pair(sending, held, receiving, asked, options)).toEqual(asked);
  });

  it('a pairing takes version 1 on both sides', async () => {
    expect(await pair(sending, [PASTED], receiving, [PLAIN, PASTED], email)).toEqual([PASTED]);
  });
});

it("a pairing of today's release takes version 2", async () => {
  expect(await pair(today, [PASTED], today, [PLAIN], email)).toEqual([PLAIN]);
});

it('a new set takes version 2, and tells a client of the first release version 1', async () => {
  const sender = await owned(today.Sender.create([PASTED], email));
  expect(await ask(today, sender, today, [PLAIN, PASTED])).toEqual([PLAIN, PASTED]);
  expect(await ask(today, sender, first, [PLAIN, PASTED])).toEqual([PLAIN]);
});

it("today's client takes version 1 from a server of the first release", async () => {
  const sender = await owned(first.Sender.create([PASTED], email));
  expect(await ask(first, sender, today, [PLAIN, PASTED])).toEqual([PASTED]);
});

it.each([
  ['the first release', first, [PASTED, '<bo@example.com>']],
  ["today's", today, [PLAIN, PASTED, 'bo@example.com', '<bo@example.com>']],
])('a set stored by %s keeps its rules through an update and another save', async (_, release, matched) => {
  const folder = mkdtempSync(join(tmpdir(), 'veilset-rules-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const path = join(folder, 'a.set');
  await release.saveSender(await owned(release.Sender.create([PASTED], email)), path);
  const loaded = await owned(today.loadSender(path));
  await loaded.update({ add: ['<bo@example.com>'] });
  await today.saveSender(loaded, path);
  const asked = [PLAIN, PASTED, 'bo@example.com', '<bo@example.com>'];
  expect(await ask(today, await owned(today.loadSender(path)), today, asked)).toEqual(matched);
});

it('a normalizer that the first release lacks is a clear error there', async () => {
  const sender = await owned(today.Sender.create(['a.example'], { normalize: 'domain' }));
  expect(await failureCode(ask(today, sender, first, ['a.example']))).toMatch(/^(?:MISMATCH|UNSUPPORTED)$/);
});
