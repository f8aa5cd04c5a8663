import { expect, test } from 'vitest';
import { folder, serving, veilset } from '../cli/harness.ts';

test('prepare and inspect say what a first visit downloads, and advise pir where that is far less', async () => {
  const rows = Array.from({ length: 300 }, (_, at) => `user${at},${at}\n`);
  const at = folder({ 'notes.csv': `name,note\n${rows.join('')}` });
  const prepare = (method) =>
    veilset([
      'prepare',
      at('notes.csv'),
      '--label',
      'note',
      '--label-bytes',
      '4096',
      '-m',
      method,
      '-o',
      at(method),
    ]);
  const advice = 'hint: With --method dh,pir, a query for one item takes 248 kB in all.';
  expect((await prepare('dh')).stderr).toContain(`first visit downloads 1.24 MB, for one item.\n${advice}`);
  const inspected = await veilset(['inspect', at('dh')]);
  expect(inspected.stdout).toMatch(/^first-visit +1.24 MB to download/m);
  expect(inspected.stderr).toContain(advice);
  expect((await prepare('dh,pir')).stderr).toMatch(
    /\(dh and pir, .*\n.* downloads 90.1 kB, for one item.\n$/,
  );

  await prepare('pir');
  for (const method of ['pir', 'dh,pir']) {
    const { stdout, stderr } = await veilset(['query', await serving([at(method)]), '-'], {
      stdin: 'user7\n',
    });
    expect([stdout, stderr]).toEqual(['user7,7\n', expect.stringMatching(/pir, .* 8\d.\d kB received/)]);
  }
});
