// These outputs are part of every saved set. A change here needs a new rule version.
import { describe, expect, test } from 'vitest';
import { describeRules, loadRules, normalizerNames, parseRules } from '../../ts/blocks/keys/index.ts';

const skip = (reason) => ({ reason });

function pin(normalize, cases, options = {}) {
  test.each(cases)(`${normalize} ${JSON.stringify(options)}: %j`, async (input, expected) => {
    const [rule] = await loadRules({ normalize, ...options });
    expect(rule(input)).toEqual(expected);
    if (typeof expected === 'string') expect(rule(expected)).toBe(expected);
  });
}

describe('version 1 of the rules', () => {
  pin('text', [
    ['007', '007'],
    [' Ada  Lovelace\t\r\n', 'Ada  Lovelace'],
    ['\ufeff\u00a0Ada\u200b\u3000', 'Ada'],
    ['Mu\u0308ller', 'Müller'],
    ['ﬁ①', 'ﬁ①'],
    ['', skip('blank')],
    [' \u00a0', skip('blank')],
  ]);

  pin('name', [
    ['MÜLLER', 'müller'],
    ['Mu\u0308ller', 'müller'],
    ['Muller', 'muller'],
    ['  van \u00a0der\tBERG ', 'van der berg'],
    ['Strauß', 'strauss'],
    ['STRAUẞ', 'strauss'],
    ['ΟΔΥΣΣΕΎΣ', 'οδυσσεύσ'],
    ['Οδυσσεύς', 'οδυσσεύσ'],
    ['İSMAİL YILMAZ', 'ismail yilmaz'],
    ['İsmail Yılmaz', 'ismail yilmaz'],
    ["O'Neil-Smith", "o'neil-smith"],
    ['O’Neil–Smith', "o'neil-smith"],
    ['\u200e', skip('blank')],
  ]);

  pin('email', [
    [' Ada.L+x@Example.COM\n', 'ada.l+x@example.com'],
    ['A.da+x@gmail.com', 'a.da+x@gmail.com'],
    ['JU\u0308RGEN@Example.com', 'jürgen@example.com'],
    ['ada', skip('not an e-mail address')],
    ['@example.com', skip('not an e-mail address')],
    ['a@example.com; b@example.com', skip('not an e-mail address')],
    ['ada l@example.com', skip('not an e-mail address')],
    [' ', skip('blank')],
  ]);

  pin('email-gmail', [
    ['A.d.a+news.x@GMail.com', 'ada@gmail.com'],
    ['a.da+x@googlemail.com', 'ada@googlemail.com'],
    ['a.da+x@example.com', 'a.da+x@example.com'],
    ['a.da@notgmail.com', 'a.da@notgmail.com'],
    ['+x@gmail.com', skip('not an e-mail address')],
  ]);

  pin('hex', [
    [' 00AbCF ', '00abcf'],
    ['0XFF', '0xff'],
    ['38400000-8CF0-11BD-B23E-10B96E40000D', '38400000-8cf0-11bd-b23e-10b96e40000d'],
    ['1.23E+15', skip('not hexadecimal')],
    ['-', skip('not hexadecimal')],
    ['', skip('blank')],
  ]);

  pin('phone', [
    ['+1 (415) 555-0123', '+14155550123'],
    ['+44 (0)20 7946 0958', '+442079460958'],
    ['(+49) 30/901820', '+4930901820'],
    ['\u202a+44 7700 900123\u202c', '+447700900123'],
    ['tel:+1-415-555-0123', '+14155550123'],
    ['＋１４１５５５５０１２３', '+14155550123'],
    ['+1 415 555 0123 ext. 7', '+14155550123'],
    ['+1 999 555 0123', '+19995550123'],
    ['(415) 555-0123', skip('a national phone number, and no country is set')],
    ['+1 415', skip('not a phone number')],
    ['call +14155550123 now', skip('not a phone number')],
    ['', skip('blank')],
  ]);
  pin(
    'phone',
    [
      ['07700 900123', '+447700900123'],
      ['7700900123', '+447700900123'],
      ['447700900123', '+447700900123'],
      ['00 1 415 555 0123', '+14155550123'],
      ['123', skip('not a phone number')],
    ],
    { country: 'gb' },
  );
  pin('phone', [['02 1234 5678', '+390212345678']], { country: 'IT' });
  pin(
    'phone',
    [
      ['1-555-555-0123', '+15555550123'],
      ['555-0123', skip('not a phone number')],
    ],
    { country: 'US' },
  );

  pin('date', [
    ['1980-04-03', '1980-04-03'],
    ['1980/4/3', '1980-04-03'],
    ['19800403', '1980-04-03'],
    ['1980-04-03T23:30:00-08:00', '1980-04-03'],
    ['25.12.1975 00:00', '1975-12-25'],
    ['12/25/1975 12:00:00 AM', '1975-12-25'],
    ['04/04/1980', '1980-04-04'],
    ['03-Apr-1980', '1980-04-03'],
    ['03APR1980', '1980-04-03'],
    ['Thursday, April 3rd, 1980', '1980-04-03'],
    ['2000-02-29', '2000-02-29'],
    ['1900-02-29', skip('not a date')],
    ['31/04/1980', skip('not a date')],
    ['0000-00-00', skip('not a date')],
    ['29314', skip("a spreadsheet's serial number, not a date")],
    ['25/12/75', skip('a year of two digits')],
    ['03/04/1980', { reason: expect.stringContaining('dateOrder'), fatal: true }],
    ['', skip('blank')],
  ]);
  pin(
    'date',
    [
      ['03/04/1980', '1980-04-03'],
      ['12/25/1975', skip('not a date')],
    ],
    { dateOrder: 'dmy' },
  );
  pin('date', [['3-4-1980', '1980-03-04']], { dateOrder: 'mdy' });
});

test('no rule is slow on a long run of near misses', async () => {
  const rules = await loadRules({ normalize: normalizerNames().slice(1) });
  for (const filler of [' ', 'a', '1', '@', '.', '-']) {
    for (const rule of rules) expect(rule(`a${filler.repeat(65_000)}é`)).toBeDefined();
  }
});

test('a description names each rule with its version, and parses back', () => {
  expect(describeRules(normalizerNames())).toBe(
    'none/1,text/1,name/1,email/1,email-gmail/1,phone/1,date/1,hex/1,email-idn/1,phone-latam/1,digest/1,domain/1,url/1',
  );
  expect(describeRules()).toBe('none/1');
  expect(describeRules(['email'])).toBe(describeRules('email'));
  expect(parseRules('email/1')).toBe('email');
  expect(parseRules('name/1,date/1')).toEqual(['name', 'date']);
});

test.each(['', 'email', 'email/2', 'iban/1', 'text/1,', 'constructor/1'])(
  'the description %j is unknown',
  (description) => expect(parseRules(description)).toBeUndefined(),
);

test.each([
  [{ normalize: 'Email' }, 'normalize'],
  [{ normalize: [] }, 'normalize'],
  [{ normalize: null }, 'normalize'],
  [{ normalize: 'phone', country: 'UK' }, 'country'],
  [{ country: 44 }, 'country'],
  [{ dateOrder: 'ymd' }, 'dateOrder'],
])('the options %j are refused', async (options, name) => {
  await expect(loadRules(options)).rejects.toMatchObject({
    code: 'INVALID_INPUT',
    message: expect.stringContaining(name),
  });
});
