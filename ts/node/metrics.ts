import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';
import type { ServerEvent } from './endpoint.ts';

export interface Metrics {
  readonly registry: Registry;
  record(event: ServerEvent): void;
}

/** Every label has a few fixed values. None comes from a client. */
export function createMetrics(setSize: () => number): Metrics {
  const registry = new Registry();
  const registers = [registry];
  const counter = (name: string, help: string, ...labelNames: string[]): Counter =>
    new Counter({ name: `veilset_${name}_total`, help, labelNames, registers });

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
  const refusals = counter('refusals', 'Refused connections and queries.', 'code');
  const failures = counter('failures', 'Exchanges that broke off.', 'code');
  const errors = counter('errors', 'Faults on the side of the server.', 'during');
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
