import fc from 'fast-check';
import { expect, test } from 'vitest';
import { unpad } from '../../ts/pair/characteristic/index.ts';
import { cardinality, shares, sum, union } from '../../ts/pair/index.ts';
import { Ready } from '../../ts/pair/session/handshake.ts';
import { restoreKey } from '../../ts/pair/union/key-form.ts';
import { PsiError } from '../../ts/runtime/index.ts';
import { expectNoWasmLeak } from '../support/guards.ts';
import { claiming, codes, failures } from './support.ts';

const [theirs, mine] = [[...'abc'], [...'bcde']];
const values = { v: [1, 2, 3] };

const column = { name: 'v', decimals: 0, bits: 64 };

test.each([
  ['a huge set', cardinality, {}, { size: 2 ** 24 + 1 }, 'LIMIT'],
  ['a huge table of keys', union, {}, { size: 2 ** 20, terms: '65536' }, 'LIMIT'],
  [
    'a huge table of shares',
    shares,
    { values },
    { size: 2 ** 24, terms: JSON.stringify([[...'abcdefghi'].map((name) => ({ ...column, name })), 0]) },
    'LIMIT',
  ],
  ['a key longer than any can be', union, {}, { size: 1, terms: `${2 ** 24}` }, 'PROTOCOL'],
  ['a negative width', union, {}, { terms: '-16' }, 'PROTOCOL'],
  ['terms that are not JSON', sum, { values }, { terms: '[' }, 'PROTOCOL'],
  ['a column twice', sum, { values }, { terms: JSON.stringify([column, column]) }, 'PROTOCOL'],
  [
    'endless decimals',
    sum,
    { values },
    { terms: JSON.stringify([{ ...column, decimals: 1e9 }]) },
    'PROTOCOL',
  ],
  ['no terms', shares, { values }, { terms: 'null' }, 'PROTOCOL'],
])('a sender that claims %s is refused in the handshake', async (_name, operation, options, claim, code) => {
  const phases = new Set<string>();
  const errors = await failures(
    (channel) => operation.send(claiming(channel, Ready, claim), theirs, options),
    (channel) => operation.receive(channel, mine, { onProgress: ({ phase }) => phases.add(phase) }),
  );
  expect(codes(errors)).toEqual([code, code]);
  expect([...phases]).toEqual(['reading']);
  await expectNoWasmLeak();
});

test("any row of a union is a key, or the peer's fault", () => {
  const byte = fc.constantFrom(0, 1, 2, 3, 9, 0x61, 0x80, 0xff);
  const property = fc.property(fc.array(byte), (bytes) => {
    try {
      expect([restoreKey(unpad(Uint8Array.of(...bytes, 0x80)))].flat().length).toBe(Math.max(1, bytes[0]));
    } catch (error) {
      expect(error).toBeInstanceOf(PsiError);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
  expect(() => unpad(new Uint8Array(16))).toThrow(PsiError);
});
