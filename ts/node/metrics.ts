import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';
import { type KnownEvent, REFUSALS } from '../lookup/internal.ts';

const FAILURES = [
  'ABORTED',
  'CONNECTION',
  'CORRUPT',
  'INVALID_INPUT',
  'MISMATCH',
  'PROTOCOL',
  'TIMEOUT',
  'UNSUPPORTED',
  'VERIFICATION',
];
const STEPS = ['authorize', 'origins', 'quota', 'reload'];

export interface Metrics {
  readonly registry: Registry;
  record(event: KnownEvent): void;
}

/** Every label has a few fixed values. None comes from a client. */
export function createMetrics(setSize: () => number): Metrics {
  const registry = new Registry();
  const registers = [registry];
  const counter = (name: string, help: string): Counter =>
    new Counter({ name: `veilset_${name}_total`, help, registers });
  // A series that first appears at 1 shows no increase, so an alert would miss its first event.
  const counterBy = (label: string, values: readonly string[], name: string, help: string): Counter => {
    const labelled = new Counter({ name: `veilset_${name}_total`, help, labelNames: [label], registers });
    for (const value of values) labelled.inc({ [label]: value }, 0);
    return labelled;
  };

  collectDefaultMetrics({ register: registry });
  registry.registerMetric(
    new Gauge({
      name: 'veilset_set_items',
      help: 'Items in the served set.',
      registers: [],
      collect() {
        this.set(setSize());
      },
    }),
  );
  const connections = new Gauge({ name: 'veilset_connections', help: 'Open connections.', registers });
  const seconds = new Histogram({
    name: 'veilset_query_seconds',
    help: 'Time to answer a query.',
    buckets: [0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 60],
    registers,
  });
  const queries = counter('queries', 'Answered queries.');
  const items = counter('items', 'Items in answered queries.');
  const refusals = counterBy('code', REFUSALS, 'refusals', 'Refused connections and queries.');
  const failures = counterBy('code', FAILURES, 'failures', 'Exchanges that broke off.');
  const errors = counterBy('during', STEPS, 'errors', 'Faults on the side of the server.');
  const swaps = counter('swaps', 'Changes to a new version of the set.');

  return {
    registry,
    record(event) {
      switch (event.type) {
        case 'connect':
          return connections.inc();
        case 'disconnect':
          return connections.dec();
        case 'query':
          queries.inc();
          items.inc(event.items);
          return seconds.observe(event.ms / 1000);
        case 'refused':
          return refusals.inc({ code: event.code });
        case 'failed':
          return failures.inc({ code: event.code });
        case 'error':
          return errors.inc({ during: event.during });
        case 'swap':
          return swaps.inc();
      }
    },
  };
}
