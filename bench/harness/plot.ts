// The manual's plots. They are drawn from bench/results, so that none has a figure of its own.
import { format } from './measure.ts';
import { numberIn, type Point, recordedPoints, recordedRows } from './results.ts';

const COLOURS = ['#5745d9', '#d9730d', '#0b8a6b', '#c2255c', '#1c7ed6', '#5c5c5c'];

function svg(width: number, height: number, parts: string[]): string {
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" font-family="sans-serif" font-size="13">`,
    '<rect width="100%" height="100%" fill="#fff"/>',
    ...parts,
    '</svg>\n',
  ].join('\n');
}

const text = (x: number, y: number, words: string, attributes = ''): string =>
  `<text x="${x}" y="${y}" ${attributes}>${words}</text>`;

/** Maps `low` to `from` and `high` to `to`, in whole pixels. */
const logScale =
  (low: number, high: number, from: number, to: number) =>
  (value: number): number =>
    Math.round(from + ((to - from) * Math.log(value / low)) / Math.log(high / low));

const powersOfTen = (first: number, last: number): number[] =>
  Array.from({ length: last - first + 1 }, (_, i) => 10 ** (first + i));

/** A bar's label, and the suite and row whose first ratio it shows. */
const BARS = [
  ['dh preparation, against psi.js', 'dh', 'preparing, one thread, against psi.js'],
  ['dh query, against psi.js', 'dh', 'a query of 1,024, one thread, against psi.js'],
  ['OPRF, against libsodium', 'oprf', 'Prepare, against libsodium'],
  ['FHE evaluation, against SEAL', 'fhe', "Evaluating one of the table's polynomials"],
  ['kkrt, against psi.js', 'kkrt', 'Per key, beside psi.js'],
  ['kkrt, against native KKRT', 'kkrt', "CSV to CSV, beside SecretFlow's KKRT"],
  ['kkrt, against native RR22', 'kkrt', "CSV to CSV, beside SecretFlow's RR22"],
  ['cardinality, against psi.js', 'operations', '`cardinality` by `switching`, 2^16, against psi.js'],
];

function speedups(): string {
  const [left, top, pitch] = [230, 40, 28];
  const xOf = logScale(1, 1000, left, 620);
  const bottom = top + pitch * BARS.length;
  const grid = powersOfTen(0, 3).flatMap((ratio) => [
    `<path d="M${xOf(ratio)} ${top - 6}V${bottom}" stroke="#ddd"/>`,
    text(xOf(ratio), bottom + 18, format.ratio(ratio), 'text-anchor="middle"'),
  ]);
  const bars = BARS.flatMap(([label, suite, name], i) => {
    const row = recordedRows(suite).find((recorded) => recorded.name === name);
    const ratio = row?.measured.match(/([\d,.]+)×/)?.[1];
    if (!ratio)
      throw new Error(`The suite '${suite}' has no ratio in a row '${name}'. Mend BARS in plot.ts.`);
    const [y, end] = [top + pitch * i, xOf(Math.max(1, numberIn(ratio)))];
    return [
      text(left - 10, y + 14, label, 'text-anchor="end"'),
      `<rect x="${left}" y="${y}" width="${end - left}" height="18" rx="3" fill="${COLOURS[0]}"/>`,
      text(end + 6, y + 14, `${ratio}×`),
    ];
  });
  const title = text(left, 22, 'Times as fast as the peer in the same run (log scale)', 'font-weight="bold"');
  return svg(720, bottom + 30, [title, ...grid, ...bars]);
}

/** A row of the plot of sizes: its title, its suite, and which of the suite's points it shows. */
const CASES: [string, string, (point: Point) => boolean][] = [
  ['First lookup of 1 item', 'lookup-sizes', ({ receiver }) => receiver === 1],
  ['First lookup of 1,024 items', 'lookup-sizes', ({ receiver }) => receiver === 1024],
  ['Intersection with 256 keys', 'pairing-sizes', ({ receiver }) => receiver === 256],
  ['Intersection of equal sets', 'pairing-sizes', ({ sender, receiver }) => sender === receiver],
];

const [PANEL_WIDTH, PANEL_HEIGHT] = [400, 210];

/** One line for each method, of one figure against the sender's size. */
function panel(title: string, points: Point[], figure: 'bytes' | 'ms', methods: string[]): string[] {
  const [left, right, top, bottom] = [70, PANEL_WIDTH - 30, 50, PANEL_HEIGHT - 30];
  const exponents = points.map((point) => Math.log10(point[figure]));
  const levels = powersOfTen(Math.floor(Math.min(...exponents)), Math.ceil(Math.max(...exponents)));
  const yOf = logScale(levels[0], Math.max(...levels), bottom, top);
  const xOf = logScale(400, 1.2e6, left, right);
  const label = figure === 'ms' ? format.time : format.bytes;
  const shown = methods.filter((method) => points.some((point) => point.method === method));
  return [
    text(left, 20, `${title}: ${figure === 'ms' ? 'time' : 'traffic'}`, 'font-weight="bold"'),
    ...levels.flatMap((level) => [
      `<path d="M${left} ${yOf(level)}H${right}" stroke="#ddd"/>`,
      text(left - 6, yOf(level) + 4, label(level), 'text-anchor="end"'),
    ]),
    ...powersOfTen(3, 6).flatMap((size) => [
      `<path d="M${xOf(size)} ${top}V${bottom}" stroke="#ddd"/>`,
      text(xOf(size), bottom + 18, format.number(size), 'text-anchor="middle"'),
    ]),
    ...shown.flatMap((method, i) => {
      const colour = COLOURS[methods.indexOf(method) % COLOURS.length];
      const dots = points
        .filter((point) => point.method === method)
        .map((point) => [xOf(point.sender), yOf(point[figure])]);
      return [
        text(left + 60 * i, 39, `● ${method}`, `fill="${colour}"`),
        `<polyline points="${dots.join(' ')}" fill="none" stroke="${colour}" stroke-width="2"/>`,
        ...dots.map(([x, y]) => `<circle cx="${x}" cy="${y}" r="3" fill="${colour}"/>`),
      ];
    }),
  ];
}

function sizes(): string {
  const cases = CASES.map(([title, suite, shows]) => ({
    title,
    points: recordedPoints(suite).filter(shows),
  }));
  const methods = [...new Set(cases.flatMap(({ points }) => points.map(({ method }) => method)))];
  const panels = cases.flatMap(({ title, points }, row) =>
    (['bytes', 'ms'] as const).flatMap((figure, column) => [
      `<g transform="translate(${PANEL_WIDTH * column} ${PANEL_HEIGHT * row})">`,
      ...panel(title, points, figure, methods),
      '</g>',
    ]),
  );
  const bottom = PANEL_HEIGHT * cases.length;
  const axis = "Items in the sender's set. The link has 100 Mbit/s and a round trip of 40 ms.";
  return svg(2 * PANEL_WIDTH, bottom + 30, [
    ...panels,
    text(PANEL_WIDTH, bottom + 16, axis, 'text-anchor="middle"'),
  ]);
}

/** By the name of its file in docs/. */
export const PLOTS: Record<string, () => string> = { 'speedups.svg': speedups, 'sizes.svg': sizes };
