import { expect, test } from 'vitest';
import { parseKeyColumns } from '../../ts/cli/key-columns.ts';
import { select } from './files.ts';

const PEOPLE = `Email,Email,Phone,Surname,Born,Plan
a@example.com ::: b@example.com,c@example.com,,Müller,1980-04-23,gold
,,#N/A,,,free
,,#N/A,Li,,free
`;

test('rows become records, with every value of a cell and every column of a name', async () => {
  const skips = [];
  const match = { email: ['Email'], phone: ['Phone'], person: [['Surname', 'Born']] };
  const selection = await select(PEOPLE, { match, labels: ['Plan'], onSkip: (skip) => skips.push(skip) });
  expect([...selection.keys]).toEqual([
    {
      email: ['a@example.com', 'b@example.com', 'c@example.com'],
      phone: [],
      person: [['Müller', '1980-04-23']],
    },
    { email: [], phone: [], person: [['Li', '']] },
  ]);
  expect([selection.locate(1).number, selection.labelsAt(1)]).toEqual([4, ['free']]);
  expect(skips).toEqual([
    { row: 3, reason: 'a spreadsheet error' },
    { row: 4, reason: 'a spreadsheet error', kind: 'phone' },
  ]);
});

test.each([
  [['1', 'Phone'], true],
  [['Surname', 'Plan'], true],
  [['Plan', 'Plan'], false],
])('whether the columns %j look like alternatives', async (columns, expected) => {
  expect((await select(PEOPLE, { columns })).hasAlternatives).toBe(expected);
});

test('--match gives kinds in order, with their columns', () => {
  const match = ['email=Email', 'person=Surname:name+Born:date', 'email=Email 2', 'id=4'];
  expect(parseKeyColumns({ match }).match).toEqual({
    kinds: { email: 'email', person: ['name', 'date'], id: 'text' },
    columns: { email: [['Email'], ['Email 2']], person: [['Surname', 'Born']], id: [['4']] },
  });
});

test.each([
  [{ match: ['Email'] }, 'takes KIND=COLUMN'],
  [{ match: ['a=x+'] }, 'takes KIND=COLUMN'],
  [{ match: ['a=x:hex', 'a=y:name'] }, 'the same normalizers'],
  [{ match: ['a=x', 'a=y+z'] }, 'as many columns'],
  [{ match: ['item=x'] }, 'cannot be called'],
  [{ match: ['a=x'], column: ['y'] }, 'not both'],
])('%j is refused', (flags, message) => expect(() => parseKeyColumns(flags)).toThrow(message));
