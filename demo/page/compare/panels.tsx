// The comparing page's panels: what each side learns, the link to send, and the result.
import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { save } from '../common/engine.ts';
import { duration, size } from '../common/format.ts';
import { Headline, RowsReport } from '../common/outcome.tsx';
import { disclose } from './disclosure.ts';
import { type Offer, type Plan, toCommand, toLink } from './plan.ts';
import { headlineOf, type Run, receiptOf } from './receipt.ts';

export function WhatIsLearned({ plan, isPast }: { plan: Plan; isPast?: boolean }): VNode {
  const { you, they, caveat } = disclose(plan);
  const side = (who: string, lines: readonly string[]): VNode => (
    <div class="learns">
      <h3>{`${who} ${isPast ? 'learned' : 'will learn'}`}</h3>
      <ul>
        {lines.map((line) => (
          <li key={line}>{line}</li>
        ))}
      </ul>
    </div>
  );
  return (
    <>
      {side('You', you)}
      {side('They', they)}
      <p class="hint">{caveat}</p>
    </>
  );
}

export function LinkToSend({ offer }: { offer: Offer }): VNode {
  const field = useRef<HTMLInputElement>(null);
  const [copied, setCopied] = useState('');
  const link = toLink(offer);
  useEffect(() => {
    field.current?.focus();
    field.current?.scrollTo(0, 0);
  }, []);
  const copy = async (): Promise<void> => {
    field.current?.select();
    try {
      await navigator.clipboard.writeText(link);
      setCopied('Copied.');
    } catch {
      // Only a page served over https may write to the clipboard.
      setCopied('The link is selected. Copy it with your keyboard.');
    }
  };
  const isLocal = /^(?:localhost|127\.0\.0\.1|\[::1\])$/.test(location.hostname);
  return (
    <div class="send">
      <label for="link">
        <strong>Send this link to the other person</strong>
      </label>
      <div class="row">
        <input
          id="link"
          ref={field}
          readOnly
          value={link}
          onFocus={({ currentTarget }) => currentTarget.setSelectionRange(0, link.length, 'backward')}
        />
        <button type="button" onClick={copy}>
          Copy
        </button>
      </div>
      <p class="hint">
        <strong role="status">{copied}</strong> It works once, for whoever has it, while this tab stays open.
        It names the columns that you chose.
        {isLocal && ' This page runs on your own computer, so the link opens only here: try a second window.'}
      </p>
      <details>
        <summary>They use the command line</summary>
        <pre>{toCommand(offer)}</pre>
      </details>
    </div>
  );
}

export function Result({ run, onAgain }: { run: Run; onAgain(): void }): VNode {
  const { result, preview, plan } = run;
  const { stats, totals } = result;
  return (
    <div class="page split">
      <section class="card">
        <Headline>{headlineOf(result)}</Headline>
        <p class="hint">
          {preview.fileName}, in {duration(stats.ms)}, with {size(stats.bytesSent + stats.bytesReceived)} of
          traffic.
          {totals?.released && ' Someone who stands in several rows counts once.'}
          {totals?.isNoisy && ' The other side has added random noise to each figure.'}
        </p>
        {totals && totals.sums.length > 0 && (
          <dl class="sums">
            {totals.sums.map(({ name, value }) => (
              <div key={name}>
                <dt>Sum of {name}</dt>
                <dd>{value}</dd>
              </div>
            ))}
          </dl>
        )}
        <RowsReport report={result}>
          <button type="button" class="quiet" onClick={() => save(receiptOf(run))}>
            Download a receipt
          </button>
        </RowsReport>
      </section>
      <section class="card">
        <h2>What each side learned</h2>
        <WhatIsLearned plan={plan} isPast />
        <button type="button" class="quiet" onClick={onAgain}>
          Start another comparison
        </button>
      </section>
    </div>
  );
}
