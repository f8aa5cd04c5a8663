// The lookup page: it asks the set that is served at its own address.
import { proxy } from 'comlink';
import { render, type VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Progress } from 'veilset';
import { engine, useJob } from '../common/engine.ts';
import { KeyChooser, useMatching } from '../common/keys.tsx';
import { ListChooser, useList } from '../common/list.tsx';
import { Alert, Busy } from '../common/outcome.tsx';
import type { Answer } from '../worker/lookup.ts';
import { type About, useAbout } from './about.ts';
import { AnswerCards } from './answer.tsx';
import { type Asked, describeLeakage, describeSet, fitted, QuestionChooser } from './questions.tsx';

const DOWN = 'The server does not answer. This page keeps trying, and works again once it is back.';

function buttonText({ set, prepared = 0 }: About): string {
  return set ? 'Ask privately' : `The server is preparing: ${Math.floor(100 * prepared)}%`;
}

function Asking({ about, isDown }: { about: About; isDown: boolean }): VNode {
  const { set, showcase } = about;
  const job = useJob<{ progress?: Progress; answer?: Answer }>({ escapes: true });
  const list = useList(() => job.clear(), set?.normalize === 'name' || set?.normalize === 'none');
  const [matching, setMatching] = useMatching(list.preview, set?.normalize ?? 'text');
  const [chosen, setChosen] = useState<Asked>({ topic: 'list', threshold: '175.00' });
  const [isQueued, setQueued] = useState(false);
  const asked = fitted(chosen, about);
  const isReady = set !== undefined && !isDown;

  useEffect(
    () => void (showcase && !list.from && list.choose(showcase.sample.join('\n'))),
    [showcase !== undefined],
  );
  // A frozen server closes no connection, so only the status shows it.
  useEffect(() => void ((job.isRunning || job.error) && job.clear()), [isDown]);
  // A click right after typing waits until the text has been read.
  useEffect(() => {
    if (!isQueued || list.isLoading) return;
    setQueued(false);
    if (!isReady) return;
    if (!matching)
      return job.clear(list.error ?? 'There is nothing to ask about. Type your entries, or choose a file.');
    const question = { ...asked, about, url: new URL('.', location.href).href };
    job.start({}, async (update) => ({
      answer: await engine.ask(
        question,
        matching,
        proxy((progress: Progress) => update({ progress })),
      ),
    }));
  }, [isQueued, list.isLoading]);

  const thenClear =
    <T,>(set: (value: T) => void) =>
    (value: T): void => {
      job.clear();
      set(value);
    };
  const submit = (event: Event): void => {
    event.preventDefault();
    setQueued(true);
  };
  const { answer, progress } = job.state ?? {};
  return (
    <div class="page split lookup">
      <form class="card" onSubmit={submit}>
        <h2 id="list-title">Your list</h2>
        <ListChooser list={list}>
          <textarea
            aria-labelledby="list-title"
            rows={5}
            spellcheck={false}
            autocapitalize="off"
            placeholder="One entry a line, or cells from a spreadsheet"
            value={typeof list.from === 'string' ? list.from : ''}
            onInput={({ currentTarget }) => list.choose(currentTarget.value)}
          />
        </ListChooser>
        {matching && list.preview && (
          <KeyChooser
            matching={matching}
            columns={list.preview.columns}
            isFixed
            onChange={thenClear(setMatching)}
          />
        )}
        <fieldset>
          <legend>
            <h2>Your question</h2>
          </legend>
          <QuestionChooser about={about} asked={asked} onChange={thenClear(setChosen)} />
        </fieldset>
        <div class="pinned">
          <Alert message={isDown ? DOWN : job.error} />
          {/* It keeps the focus while it cannot be used, which a disabled button would lose. */}
          <button type="submit" class="main" aria-disabled={!isReady || job.isRunning}>
            {buttonText(about)}
          </button>
          {job.isRunning && <Busy title="Asking…" progress={progress} onCancel={() => job.clear()} />}
        </div>
      </form>
      <div class="stack">
        {answer ? (
          <AnswerCards answer={answer} />
        ) : (
          <section class="card">
            <h2 class="headline">No answer yet</h2>
            <p class="hint">It appears here, with what it cost and what the server saw.</p>
          </section>
        )}
        <p class="hint aside">
          {describeLeakage(about, asked)} It also serves this page, so you trust it to serve an honest one.
        </p>
      </div>
    </div>
  );
}

function App(): VNode {
  const { about, isDown } = useAbout();
  return (
    <>
      <p class="lead">
        {about ? describeSet(about) : isDown ? DOWN : 'Asking the server what it holds…'}
        {about?.comparePage && (
          <>
            {' '}
            Or <a href={about.comparePage}>compare two lists with another person</a>.
          </>
        )}
      </p>
      {about && <Asking about={about} isDown={isDown} />}
    </>
  );
}

render(<App />, document.getElementById('app')!);
