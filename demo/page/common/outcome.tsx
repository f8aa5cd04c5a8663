// The parts that show how a run goes and ends. Preact writes every string as text, never as markup.
import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { Progress } from 'veilset';
import { engine, save } from './engine.ts';
import { count, plural } from './format.ts';
import type { Excerpt, RowReport } from './model.ts';

/** Scrolls to itself, since on a phone it may appear far from the button that caused it. */
export function Alert({ message }: { message?: string }): VNode | null {
  const box = useRef<HTMLParagraphElement>(null);
  useEffect(() => {
    box.current?.scrollIntoView({ block: 'nearest' });
    // The button that had the focus may be gone.
    if (document.activeElement === document.body) box.current?.focus();
  }, [message]);
  return message ? (
    <p ref={box} class="alert" role="alert" tabIndex={-1}>
      {message}
    </p>
  ) : null;
}

export function Notes({ notes }: { notes: readonly string[] }): VNode | null {
  if (notes.length === 0) return null;
  return (
    <ul class="notes hint">
      {notes.map((note) => (
        <li key={note}>{note}</li>
      ))}
    </ul>
  );
}

/** Takes the focus, so that a screen reader says it, and the keyboard goes on from here. */
export function Headline({ children }: { children: string }): VNode {
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => heading.current?.focus(), [children]);
  return (
    <h2 ref={heading} class="headline" tabIndex={-1}>
      {children}
    </h2>
  );
}

export function Busy({
  title,
  progress,
  onCancel,
}: {
  title: string;
  progress?: Progress;
  onCancel(): void;
}): VNode {
  return (
    <div class="busy">
      <p role="status">{title}</p>
      {progress?.total ? (
        <progress key="known" aria-label={title} max={progress.total} value={progress.done} />
      ) : (
        <progress aria-label={title} />
      )}
      {/* The second click of a double click may land here. */}
      <button type="button" class="quiet" onClick={({ detail }) => detail > 1 || onCancel()}>
        Cancel
      </button>
    </div>
  );
}

export function Choice({
  group,
  title,
  children,
  isChosen,
  onChoose,
}: {
  group: string;
  title: string;
  children?: ComponentChildren;
  isChosen: boolean;
  onChoose(): void;
}): VNode {
  return (
    <label class="choice">
      <input type="radio" name={group} checked={isChosen} onChange={onChoose} />
      <span>
        <strong>{title}</strong>
        {children && <small>{children}</small>}
      </span>
    </label>
  );
}

function Rows({ title, excerpt: { header, rows, total } }: { title: string; excerpt: Excerpt }): VNode {
  return (
    <>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard scrolls only what it can focus */}
      <section class="scroll" tabIndex={0} aria-label={title}>
        <table>
          <thead>
            <tr>
              {header.map((name, at) => (
                <th key={at}>{name}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map((cells, row) => (
              <tr key={row}>
                {cells.map((cell, at) => (
                  <td key={at}>{cell}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </section>
      {total > rows.length && (
        <p class="hint">
          These are the first {count(rows.length)}. The download has all {count(total)}.
        </p>
      )}
    </>
  );
}

/** The visitor's matching and skipped rows, and their downloads. `children` are further buttons. */
export function RowsReport({ report, children }: { report: RowReport; children?: ComponentChildren }): VNode {
  const { matches, skips, skippedRows, notes } = report;
  const hasMatches = matches !== undefined && matches.total > 0;
  const partly = skips.total - skippedRows;
  const summary = [
    skippedRows > 0 && `${plural(skippedRows, 'row was', 'rows were')} skipped`,
    partly > 0 && `${plural(partly, 'row was', 'rows were')} used only in part`,
  ];
  return (
    <>
      <Notes notes={notes} />
      {hasMatches && <Rows title="Matching rows" excerpt={matches} />}
      {skips.total > 0 && (
        <details class="skips">
          <summary>{summary.filter(Boolean).join(', and ')}</summary>
          <Rows title="Skipped rows" excerpt={skips} />
        </details>
      )}
      <div class="row">
        {hasMatches && (
          <button type="button" onClick={() => engine.download('matches').then(save)}>
            Download the matching rows
          </button>
        )}
        {skips.total > 0 && (
          <button type="button" class="quiet" onClick={() => engine.download('skips').then(save)}>
            Download the skipped rows
          </button>
        )}
        {children}
      </div>
    </>
  );
}
