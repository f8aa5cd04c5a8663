import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';

const refused = (limit) => expect.stringMatching(new RegExp(`^INVALID_INPUT .*${limit}`));

test('under a heap of 512 MB, a small file that unfolds is read, or refused with its limit', async () => {
  const script = fileURLToPath(new URL('small-heap.ts', import.meta.url));
  const { stdout } = await promisify(execFile)(process.execPath, [
    '--max-old-space-size=512',
    '--import',
    'tsx',
    script,
  ]);
  expect(JSON.parse(stdout)).toEqual({
    'many names, then empty rows.jsonl': 1,
    'many names, then short rows.json': 20_001,
    'deep arrays.json': refused('1,024 levels'),
    'deep objects.jsonl': refused('1,024 levels'),
    'a long array in a cell.jsonl': refused('2 million parts'),
    'a million columns.csv': 50_000,
    'huge rows.csv': 80,
    'huge keys.csv.gz': refused('65,535 bytes'),
    'column XFD.xlsx': 30_000,
    'deep XML.xlsx': refused('256 levels'),
    'a huge cell.xlsx': refused('4 million characters'),
    'a huge cell in runs.xlsx': refused('4 million characters'),
    'a table of empty strings.xlsx': refused('100 times their size'),
    'one long string, often.xlsx': refused('128 million characters'),
    'cells of a wide table, filled out': 1000 * 100_001,
  });
});
