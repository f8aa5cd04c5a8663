import { expect, test } from 'vitest';
import { intersection } from '../../ts/pair/index.ts';
import { channelPair } from '../../ts/wire/index.ts';
import { eventually } from '../support/eventually.ts';
import { watchSecrets } from '../support/kernels.ts';
import { seededSets } from '../support/random.ts';
import { recording } from '../support/roles.ts';

const { first, second } = seededSets(1, 200, 300, 100);

test.each(['kkrt', 'psz', 'gbf'].flatMap((method) => ['the end', 'masks'].map((phase) => [method, phase])))(
  '%s leaves no secret behind when it stops at %s',
  async (method, stop) => {
    const secrets = watchSecrets();
    const controller = new AbortController();
    const onProgress = ({ phase }) => phase === stop && controller.abort();
    const [a, b] = channelPair().map(recording);
    const [, { status }] = await Promise.allSettled([
      intersection.send(a, first, { method }),
      intersection.receive(b, [...second, second[0]], { method, signal: controller.signal, onProgress }),
    ]);
    expect(status).toBe(stop === 'masks' ? 'rejected' : 'fulfilled');

    expect(secrets.count()).toBeGreaterThan(10);
    await eventually(() => expect(secrets.left([...a.frames, ...b.frames])).toEqual([]));
  },
);

test.each(['prty', 'voprf'].flatMap((method) => ['the end', 'tags'].map((phase) => [method, phase])))(
  '%s leaves no secret of records or labels behind when it stops at %s',
  async (method, stop) => {
    const secrets = watchSecrets();
    const controller = new AbortController();
    const onProgress = ({ phase }) => phase === stop && controller.abort();
    const options = { method, mutual: method === 'prty', normalize: { a: 'none', b: 'none' } };
    const records = (keys: string[]) => keys.map((key, at) => ({ a: at % 2 ? key : null, b: key }));
    const entries = records(first).map((item) => ({ item, label: item.b }));
    const [a, b] = channelPair().map(recording);
    const [, { status }] = await Promise.allSettled([
      intersection.send(a, entries, options),
      intersection.receive(b, records(second), { ...options, signal: controller.signal, onProgress }),
    ]);
    expect(status).toBe(stop === 'tags' ? 'rejected' : 'fulfilled');
    // The check of a proof multiplies by copies of that proof's public scalars.
    const left = method === 'voprf' ? ['scalars of curve_multiply'] : [];
    await eventually(() => expect(secrets.left([...a.frames, ...b.frames])).toEqual(left));
  },
);
