// The comparing page. Whoever opens it without a link decides and invites. Whoever opens a link reads and agrees.
import { proxy } from 'comlink';
import { render, type VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Progress } from 'veilset';
import { engine, useJob } from '../common/engine.ts';
import { quoted } from '../common/format.ts';
import { chosenKeys, normalizeOf } from '../common/key-types.ts';
import { KeyChooser, useMatching } from '../common/keys.tsx';
import { ListChooser, useList } from '../common/list.tsx';
import type { Matching, Preview } from '../common/model.ts';
import { Alert, Busy, Headline } from '../common/outcome.tsx';
import { LinkToSend, Result, WhatIsLearned } from './panels.tsx';
import { flipped, hostOf, isInvitation, type Offer, type Plan } from './plan.ts';
import { GivenColumns, QUESTION_TITLES, QuestionChooser, type Terms } from './question.tsx';
import type { Run } from './receipt.ts';
import { type Link, useLink } from './use-link.ts';

/** A static copy of the page names its relay in its address. */
const OWN_RELAY = new URLSearchParams(location.search).get('relay') ?? new URL('.', location.href).href;
const FIRST_TERMS: Terms = { question: 'rows', receives: false, mutual: true };

interface Stage {
  /** The inviter's, once the relay has given it a room. */
  offer?: Offer;
  guests?: number;
  progress?: Progress;
  run?: Run;
}

interface Ready {
  plan: Plan;
  preview: Preview;
  matching: Matching;
}

async function runSide(ready: Ready, address: string, update: (change: Stage) => void): Promise<Stage> {
  const { plan, matching } = ready;
  const onProgress = proxy((progress: Progress) => update({ progress }));
  const keyColumns = matching.rules.map((rule) => quoted(chosenKeys(rule).flat()));
  const result = await (isInvitation(address)
    ? engine.join(plan, matching, address, onProgress)
    : engine.host(
        plan,
        matching,
        address,
        proxy((invitation: string) => update({ offer: { invitation, plan: flipped(plan), keyColumns } })),
        proxy((guests: number) => update({ guests })),
        onProgress,
      ));
  return { run: { ...ready, relay: hostOf(address)!, finished: new Date(), result } };
}

function statusOf({ offer, guests, progress }: Stage): string {
  if (progress) return 'Comparing…';
  if (!offer) return 'Reading your file…';
  return guests ? 'They have opened the link, and have yet to agree.' : 'Waiting for them to open the link…';
}

/** What the visitor has yet to do before a run, if anything. */
function missingFrom(ready: Ready | undefined, address: string, isJoining: boolean): string | undefined {
  if (!ready) return 'Choose your file first.';
  const { question, receives, given } = ready.plan;
  if (question === 'columns' && !receives && !given?.length)
    return 'Tick at least one of your columns to add.';
  if (isJoining)
    return isInvitation(address)
      ? undefined
      : 'Paste the whole invitation. It starts with ws, and has a # in it.';
  if (!/^(?:http|ws)s?:\/\/[^#]+$/.test(address) || !hostOf(address))
    return 'Give the relay’s address, such as https://relay.example.com.';
  return undefined;
}

function DeadEnd({ title, link: { error, offer, retry, forget } }: { title: string; link: Link }): VNode {
  return (
    <div class="page">
      <section class="card narrow">
        <Headline>{title}</Headline>
        <Alert message={error} />
        <div class="row">
          <button type="button" onClick={forget}>
            Start my own comparison
          </button>
          {offer && (
            <button type="button" class="quiet" onClick={retry}>
              Try again
            </button>
          )}
        </div>
      </section>
    </div>
  );
}

function App(): VNode {
  const job = useJob<Stage>();
  const [terms, setTerms] = useState(FIRST_TERMS);
  const [relay, setRelay] = useState(OWN_RELAY);
  const [pasted, setPasted] = useState('');
  const link = useLink(() => {
    job.clear();
    setTerms(FIRST_TERMS);
  });
  const list = useList(() => job.clear());
  const { offer } = link;
  const { preview } = list;
  const [matching, setMatching] = useMatching(preview, offer?.plan.normalize);
  useEffect(() => {
    window.onbeforeunload = job.isRunning ? (event): void => event.preventDefault() : null;
  }, [job.isRunning]);

  const columns = preview?.columns ?? [];
  const settled = offer?.plan ?? terms;
  const given = terms.given?.filter((name) => columns.some((column) => column.name === name)) ?? [];
  const plan: Plan = {
    ...settled,
    ...(!settled.receives && { given, minCount: terms.minCount }),
    normalize: offer?.plan.normalize ?? (matching ? normalizeOf(matching) : 'email'),
  };
  const isJoining = offer !== undefined || pasted !== '';
  const address = offer?.invitation ?? (pasted || relay.trim());

  function submit(event: Event): void {
    event.preventDefault();
    if (job.isRunning) return;
    const ready = preview && matching && !list.isLoading ? { plan, preview, matching } : undefined;
    const missing = missingFrom(ready, address, isJoining);
    if (missing) job.clear(missing);
    else job.start({}, (update) => runSide(ready!, address, update));
  }

  const stage = job.state ?? {};
  if (stage.run) return <Result run={stage.run} onAgain={offer ? link.forget : () => job.clear()} />;
  // A link is used up once its run has started.
  if (offer && job.error && stage.progress)
    return (
      <DeadEnd title="The comparison has stopped" link={{ ...link, offer: undefined, error: job.error }} />
    );
  if (link.error) return <DeadEnd title="This link does not work" link={link} />;

  const givenColumns = <GivenColumns terms={plan} columns={columns} onChange={setTerms} />;
  return (
    <div class="page">
      <form
        class={`split ${offer ? 'invited' : ''}`}
        onSubmit={submit}
        onChange={() => job.error && job.clear()}
      >
        <div class="stack">
          <fieldset class="card" disabled={job.isRunning}>
            <legend>
              <h2>Your file</h2>
            </legend>
            <ListChooser list={list} isLocked={job.isRunning} />
            {matching && (
              <KeyChooser
                matching={matching}
                columns={columns}
                isFixed={offer !== undefined}
                theirs={offer?.keyColumns}
                onChange={setMatching}
              />
            )}
            {offer && givenColumns}
          </fieldset>
          {!offer && (
            <fieldset class="card" disabled={job.isRunning}>
              <legend>
                <h2>Your question</h2>
              </legend>
              <QuestionChooser terms={terms} isJoining={isJoining} onChange={setTerms} />
              {givenColumns}
              <details>
                <summary>Use another relay, or join someone on the command line</summary>
                <label class="field">
                  Relay
                  <input
                    value={relay}
                    spellcheck={false}
                    onInput={({ currentTarget }) => setRelay(currentTarget.value)}
                  />
                </label>
                <label class="field">
                  Their invitation
                  <input
                    value={pasted}
                    placeholder="wss://…#…"
                    autocomplete="off"
                    spellcheck={false}
                    onInput={({ currentTarget }) => setPasted(currentTarget.value.trim())}
                  />
                </label>
              </details>
            </fieldset>
          )}
        </div>
        <section class="card terms">
          <h2>
            {offer ? `You are invited: ${QUESTION_TITLES[plan.question]}` : 'What each side will learn'}
          </h2>
          <WhatIsLearned plan={plan} />
          {offer && (
            <p class="hint">
              Anyone could have made this link, so be sure who sent it. You meet through{' '}
              {hostOf(offer.invitation)}.
            </p>
          )}
        </section>
        <div class="card action">
          <Alert message={job.error} />
          {job.isRunning && stage.offer && !stage.progress && <LinkToSend offer={stage.offer} />}
          {job.isRunning ? (
            <Busy
              title={statusOf(stage)}
              progress={stage.progress}
              onCancel={() => (offer && stage.progress ? link.forget() : job.clear())}
            />
          ) : (
            <div class="row">
              <button type="submit" class="main" disabled={offer && !link.isOpen}>
                {isJoining ? 'Agree and compare' : stage.offer ? 'Make a new link' : 'Make a link'}
              </button>
              {offer && (
                <button type="button" class="quiet" onClick={link.forget}>
                  Decline
                </button>
              )}
            </div>
          )}
        </div>
      </form>
    </div>
  );
}

render(<App />, document.getElementById('app')!);
