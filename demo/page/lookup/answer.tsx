// An answer, what it cost, and what the server saw in place of the visitor's entries.
import type { VNode } from 'preact';
import { duration, size } from '../common/format.ts';
import { Headline, RowsReport } from '../common/outcome.tsx';
import type { Answer } from '../worker/lookup.ts';
import type { Phase } from '../worker/meter.ts';

function Cost({ phases }: { phases: readonly Phase[] }): VNode {
  const bar = (phase: Phase, unit: 'ms' | 'bytes', format: (value: number) => string): VNode => (
    <td class="measure">
      <span
        class="bar"
        style={{ '--share': phase[unit] / Math.max(1, ...phases.map((each) => each[unit])) }}
      />
      {format(phase[unit])}
    </td>
  );
  return (
    <section class="card">
      <h2>Time and traffic by phase</h2>
      <table id="phases">
        <thead>
          <tr>
            <th>phase</th>
            <th>time</th>
            <th>traffic</th>
          </tr>
        </thead>
        <tbody>
          {phases.map((phase) => (
            <tr key={phase.name}>
              <td>{phase.name}</td>
              {bar(phase, 'ms', duration)}
              {bar(phase, 'bytes', size)}
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  );
}

export function AnswerCards({ answer }: { answer: Answer }): VNode {
  const { headline, stats, reusedFilter, phases, typed, sent } = answer;
  return (
    <>
      <section class="card">
        <Headline>{headline}</Headline>
        <p class="hint" id="cost">
          By <code>{stats.method}</code>, in {duration(stats.ms)}: {size(stats.bytesSent)} sent,{' '}
          {size(stats.bytesReceived)} received.
          {reusedFilter && ' Your browser had kept the list’s filter, so it was not fetched again.'}
        </p>
        <RowsReport report={answer} />
      </section>
      <Cost phases={phases} />
      <section class="card">
        <div class="sides">
          <div>
            <h2>What you gave</h2>
            <pre id="typed">{typed.join('\n')}</pre>
          </div>
          <div>
            <h2>What was sent</h2>
            <pre id="seen">{sent}</pre>
          </div>
        </div>
        <p class="hint">This is a part of the longest message sent. Ask the same again, and it differs.</p>
      </section>
    </>
  );
}
