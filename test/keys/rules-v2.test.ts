// These outputs are part of every saved set. A change here needs a new rule version.
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { loadRules, normalizerNames } from '../../ts/blocks/keys/index.ts';
import { normalizeKey } from '../../ts/index.ts';

const rule = async (normalize, rulesVersion = 2) => (await loadRules({ normalize, rulesVersion }))[0];

function gives(normalize, key, spellings) {
  test.each(spellings)(`${normalize}: %j is ${key}`, async (spelling) => {
    expect(await normalizeKey(spelling, normalize)).toBe(key);
    expect(await normalizeKey(key, normalize)).toBe(key);
  });
}

function skips(normalize, reason, spellings) {
  test.each(spellings)(`${normalize}: %j is skipped`, async (spelling) => {
    expect((await rule(normalize))(spelling)).toEqual({ reason: expect.stringMatching(reason) });
  });
}

const MD5 = '0123456789abcdeffbefbeff00112233';
const KEYS = {
  text: 'Ada 7',
  name: 'ada lovelace',
  email: 'ada@example.com',
  'email-gmail': 'ada@gmail.com',
  'email-idn': 'ada@example.com',
  phone: '+442079460958',
  'phone-latam': '+5491123456789',
  date: '1980-04-03',
  hex: '00ab-cf',
  digest: MD5,
  domain: 'ads.example',
  url: 'https://example.com/a',
};

describe.each(normalizerNames().slice(1))('%s', (normalize) => {
  const key = KEYS[normalize];
  test('no unseen character hides a match, wherever it stands', async () => {
    const normal = await rule(normalize);
    for (const unseen of '\0\x01\x1a\x7f\x9d\xad\u034f\u061c\u180e\u200b\u200c\u200d\u200e\u202c\u2060\u2063\ufe0f\ufeff') {
      for (let at = 0; at <= key.length; at++)
        expect(normal(key.slice(0, at) + unseen + key.slice(at))).toBe(key);
      expect(normal(unseen)).toEqual({ reason: 'blank' });
    }
  });

  test("a terminal's colours hide none", async () => {
    expect(await normalizeKey(`\x1b[1;31m${key}\x1b[0m`, normalize)).toBe(key);
  });

  test('full-width forms hide none', async () => {
    const wide = key.replace(/./g, (c) =>
      c === ' ' ? '\u3000' : String.fromCharCode(c.charCodeAt(0) + 0xfee0),
    );
    expect(await normalizeKey(wide, normalize)).toBe(key);
  });

  test('long runs of near misses get an answer', async () => {
    const normal = await rule(normalize);
    for (const filler of [...' a1@.-(<"\'*:\u200d\ufe0f', '(a', '"a" ', 'a@a,']) {
      for (const times of [100, 16_000]) expect(normal(`a@${filler.repeat(times)}é>`)).toBeDefined();
      expect(normal(`${filler.repeat(100)}a@b`)).toBeDefined();
    }
  });
});

gives('email', 'ada@example.com', [
  '<ada@example.com>',
  '[Ada@Example.com]',
  '(ada@example.com)',
  '"ada@example.com"',
  "'ada@example.com',",
  "'ada@example.com",
  '“ada@example.com”',
  '`ada@example.com`',
  'ada@example.com;',
  'ada@example.com.',
  '; ada@example.com',
  '- ada@example.com',
  'MAILTO:ada@example.com',
  'mailto:ada%40example.com?subject=Hello',
  '<mailto:ada@example.com>',
  'SMTP:ada@example.com',
  'Ada L. <ada@example.com>',
  'Ada < ada@example.com >',
  'Lovelace, Ada <ada@example.com>;',
  '"Lovelace, Ada (Maths)" <ADA@example.com>',
  'Jürgen Groß<ada@example.com>',
  '"ada@example.com" <ada@example.com>',
  'ada@example.com (Ada)',
  'ada@example.com<mailto:ada@example.com>',
  'Ada [mailto:ada@example.com]',
  '[ada@example.com](mailto:ada@example.com)',
]);
gives('email', "o'neil@example.com", ['O’Neil@example.com', "'o'neil@example.com'"]);
skips('email', /^several/, ['a@example.com;b@example.com', 'a@example.com, Bo <b@example.com>']);
skips('email', /^not an/, [
  'ada@example,com',
  'ada@example..com',
  'ada@example.com:secret',
  'ada@@example.com',
  'ada l@example.com',
  'x,ada@example.com',
  'https://example.com/@ada',
  'j\ufffdrgen@example.com',
]);
gives('email-gmail', 'ada@gmail.com', ['Ada <A.da+x@gmail.com>']);
gives('email-idn', 'jürgen@xn--bcher-kva.example', [
  'Jürgen@BÜCHER.example',
  '<jürgen@bu\u0308cher.example>',
]);

gives('hex', '00ab', ["'00AB", '="00ab"']);
skips('hex', /colon and a number/, [`${MD5}:3`, `${MD5.toUpperCase()}:1200`]);
gives('date', '1980-04-03', ['19800403.0', "'1980-04-03"]);

gives('digest', MD5, [
  MD5.toUpperCase(),
  `0x${MD5}`,
  `\\x${MD5}`,
  '01234567-89ab-cdef-fbef-beff00112233',
  Buffer.from(MD5, 'hex').toString('base64'),
  Buffer.from(MD5, 'hex').toString('base64url'),
]);
skips('digest', /not 16 to 64/, [MD5.slice(1), MD5.slice(8), MD5.repeat(5), 'ThisIsNoDigestButAWord', 'a b']);

gives('domain', 'xn--bcher-kva.example', ['Bücher.Example.', 'XN--BCHER-KVA.example', 'bücher。example']);
gives('domain', '_dmarc.example.com', [' _DMARC.example.com. ']);
skips('domain', /not a domain/, [
  'a.example/x',
  'a.example:80',
  'me@a.example',
  '*.example',
  '10.0.0.1',
  'a..b',
  'a b',
]);

gives('url', 'http://xn--bcher-kva.example/b?q=A', [
  'HTTP://Bücher.example:80/a/../b?q=A#top',
  '<http://bücher.example/b?q=A#>',
]);
skips('url', /not a URL/, [
  'example.com/a',
  'example.com:8080/a',
  'hxxp://a.example',
  'http://a.example/\nhttp://b.example/',
]);

describe('version 2 equals version 1 on well-formed keys', () => {
  const words = [
    'Müller',
    'می\u200cخواهم',
    'क्\u200dष',
    '👩\u200d💻',
    '❤\ufe0f\u200d🔥',
    '1\ufe0f\u20e3',
    'ﾀﾅｶ',
    '葛\u{e0100}',
    "O'Neil",
    'a\tb',
    'ﬁ①',
  ];
  const text = fc.array(fc.oneof(fc.constantFrom(...words), fc.string())).map((parts) => parts.join(' '));
  const unusual = [
    '"a.b"@example.com',
    'a@[10.0.0.1]',
    'root@localhost',
    'a..b.@example.jp',
    '用户@例子.测试',
    'ü@bücher.example',
  ];
  // An apostrophe in front is taken for a spreadsheet's guard.
  const email = fc.oneof(
    fc.emailAddress().filter((address) => !address.startsWith("'")),
    fc.constantFrom(...unusual),
  );
  const hex = fc.oneof(
    fc.uuid(),
    fc.stringMatching(/^(0x)?[0-9A-F]{1,64}$/),
    fc.stringMatching(/^[0-9a-f]{2}(:[0-9a-f]{2}){5,31}$/),
  );
  const date = fc
    .date({ min: new Date('1900'), max: new Date('2100'), noInvalidDate: true })
    .map((day) => day.toISOString());

  test.each(Object.entries({ text, name: text, email, 'email-gmail': email, hex, date }))(
    '%s',
    async (normalize, keys) => {
      const [first, second] = [await rule(normalize, 1), await rule(normalize, 2)];
      for (const key of fc.sample(keys, { seed: 20, numRuns: 1000 }))
        expect(second(key), key).toEqual(first(key));
    },
  );
});
