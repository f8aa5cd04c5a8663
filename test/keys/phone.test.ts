import { createHash } from 'node:crypto';
import { getCountries, getExampleNumber } from 'libphonenumber-js/max';
import max from 'libphonenumber-js/max/metadata';
import min from 'libphonenumber-js/min/metadata';
import examples from 'libphonenumber-js/mobile/examples';
import { expect, test } from 'vitest';
import { loadRules } from '../../ts/blocks/keys/index.ts';
import { normalizeKey } from '../../ts/index.ts';

const REGIONS = getCountries().map((country) => ({ country, phone: getExampleNumber(country, examples) }));
const rule = async (country, rulesVersion = 2) =>
  (await loadRules({ normalize: 'phone', country, rulesVersion }))[0];

test('the tables are those that saved sets were made with', () => {
  const hash = (tables) => createHash('sha256').update(JSON.stringify(tables)).digest('hex');
  expect([hash(min), hash(max)]).toEqual([
    '780ac095127009a775914feb549703a77ebcca2264eea6f86c40aaf7d13c836b',
    '55cfb4362ace856becff5a52c4404d15be4771c67fa788cdfb5411b1490a2eb2',
  ]);
});

test("every region's example is the same key under both versions, however it is well written", async () => {
  expect(REGIONS.length).toBeGreaterThan(240);
  for (const { country, phone } of REGIONS) {
    const [first, second] = [await rule(country, 1), await rule(country)];
    const national = phone.formatNational();
    const spellings = [
      phone.number,
      phone.formatInternational(),
      phone.getURI(),
      national,
      national.replace(/\D/g, ''),
      `${national} ext. 12`,
      phone.format('IDD', { fromCountry: country }),
    ];
    for (const spelling of spellings) {
      expect
        .soft([first(spelling), second(spelling)], `${country} ${spelling}`)
        .toEqual([phone.number, phone.number]);
    }
  }
});

test('a guarding apostrophe, ".0" and the missing plus of its own country change no example', async () => {
  for (const { country, phone } of REGIONS) {
    const normal = await rule(country);
    const [bare, national] = [phone.number.slice(1), phone.formatNational().replace(/\D/g, '')];
    for (const spelling of [
      bare,
      `${bare}.0`,
      `${phone.number}.0`,
      `${national}.0`,
      `'${phone.number}`,
      `'${national}`,
      `="${national}"`,
    ]) {
      expect.soft(normal(spelling), `${country} ${spelling}`).toBe(phone.number);
    }
  }
});

test('an example whose leading zero a spreadsheet dropped is right, or reported', async () => {
  const reported = [];
  for (const { country, phone } of REGIONS) {
    const key = (await rule(country))(`${phone.nationalNumber}.0`);
    if (typeof key === 'string') expect.soft(key, country).toBe(phone.number);
    else reported.push(country);
  }
  // These two are also assigned numbers of Austria and the United States.
  expect(reported).toEqual(['BG', 'DE']);
});

test.each(['DE', 'AT', 'GB', 'FR', 'ID', 'JP'])(
  'in a file from %s, no foreign example without its plus becomes a national number',
  async (home) => {
    const normal = await rule(home);
    const wrong = REGIONS.filter(({ phone }) => {
      const key = normal(phone.number.slice(1));
      return typeof key === 'string' && key !== phone.number;
    });
    expect(wrong.map(({ country }) => country)).toEqual([]);
  },
);

test.each([
  ['4915112345678', 'DE', '+4915112345678'],
  ['49 30 123456', 'DE', '+4930123456'],
  ['030 123456', 'DE', '+4930123456'],
  ['0491 123456', 'DE', '+49491123456'],
  ['447700900123', 'DE', null],
  ['12025550123', 'DE', null],
  ['7700900123', 'GB', '+447700900123'],
  ['2025550123', 'US', '+12025550123'],
  ['5555550123', 'US', '+15555550123'],
  ['9198765432', 'IN', '+919198765432'],
  ['6591234567', 'IN', '+916591234567'],
  ['393 123 4567', 'IT', '+393931234567'],
  ['+52 1 55 1234 5678', undefined, '+525512345678'],
  ['5215512345678', 'MX', '+525512345678'],
  ['011 52 1 55 1234 5678', 'US', '+525512345678'],
  ['+44 20 7946 0958, 02079460959', 'GB', null],
  ['4.91511E+12', 'DE', null],
])('%s in %s is %s', async (written, country, key) => {
  expect(await normalizeKey(written, 'phone', { country })).toBe(key);
});

test.each([
  ['+54 11 2345-6789', undefined, '+5491123456789'],
  ['+54 9 11 2345-6789', undefined, '+5491123456789'],
  ['011 15-2345-6789', 'AR', '+5491123456789'],
  ['+55 31 9876-5432', undefined, '+5531998765432'],
  ['(31) 99876-5432', 'BR', '+5531998765432'],
  ['+55 31 3876-5432', undefined, '+553138765432'],
  ['+44 7700 900123', undefined, '+447700900123'],
])('phone-latam: %s in %s is %s', async (written, country, key) => {
  expect(await normalizeKey(written, 'phone-latam', { country })).toBe(key);
});
