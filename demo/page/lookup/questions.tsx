// The served set in words, and the questions that it can answer.
import type { VNode } from 'preact';
import { count, plural } from '../common/format.ts';
import { describeKeys } from '../common/key-types.ts';
import { Choice } from '../common/outcome.tsx';
import type { Question } from '../worker/lookup.ts';
import type { About } from './about.ts';

export type Asked = Pick<Question, 'topic' | 'method' | 'token' | 'threshold'>;

const METHOD_NOTES: Record<string, string> = {
  dh: 'Fetches a filter of the whole list once, and keeps it.',
  pir: 'Fetches only what it needs, and hides which part that is.',
  fhe: 'The server computes on your encrypted entries.',
  'fhe-direct': 'The server computes on your encrypted entries.',
};

export function describeSet({ set, showcase }: About): string {
  if (!set) return 'The server is preparing its list.';
  const { size, normalize, labeled } = set;
  if (showcase)
    return `The server holds ${showcase.description}. The first ${count(showcase.orders.size)} have ordered something.`;
  const holds = size === undefined ? 'a list' : plural(size, 'entry', 'entries');
  return `The server holds ${holds}, to be found by ${describeKeys(normalize)}${labeled ? ', each with a label' : ''}.`;
}

export function describeLeakage({ set }: About, { topic }: Asked): string {
  const bits = topic === 'list' ? (set?.prefixBits ?? 0) : 0;
  const sees =
    bits > 0
      ? `, and for each one of ${count(2 ** bits)} groups that it falls in`
      : ', but not what they are';
  return `The server learns how many entries you ask about${sees}.`;
}

/** The visitor's choices, less those that the server no longer offers. */
export function fitted(asked: Asked, { set, showcase }: About): Asked {
  return {
    ...asked,
    topic: showcase ? asked.topic : 'list',
    method: set?.methods.find((method) => method === asked.method),
    token: set?.needsToken ? asked.token : undefined,
  };
}

export function QuestionChooser({
  about,
  asked,
  onChange,
}: {
  about: About;
  asked: Asked;
  onChange(asked: Asked): void;
}): VNode {
  const { set, showcase } = about;
  const { topic, method, threshold, token = '' } = asked;
  const choice = (value: Asked['topic'], title: string, note?: string): VNode => (
    <Choice
      group="topic"
      title={title}
      isChosen={topic === value}
      onChoose={() => onChange({ ...asked, topic: value })}
    >
      {note}
    </Choice>
  );
  return (
    <>
      <div class="choices">
        {set?.countsOnly
          ? choice('list', 'How many are on the list?', 'This server does not tell which.')
          : choice('list', `Which are on the list${set?.labeled ? ', with labels' : ''}?`)}
        {showcase && choice('count', 'Only how many have ordered?')}
        {showcase && choice('sum', 'How much did they spend in all?')}
        {showcase && choice('threshold', 'Who spent over my secret threshold?')}
      </div>
      {topic === 'list' && set && set.methods.length > 1 && (
        <fieldset class="row">
          <legend class="hint">
            How to ask. {method ? METHOD_NOTES[method] : 'Each way gives the same answer.'}
          </legend>
          {[undefined, ...set.methods].map((each) => (
            <label class="tick" key={each}>
              <input
                type="radio"
                name="method"
                checked={method === each}
                onChange={() => onChange({ ...asked, method: each })}
              />
              {each ? <code>{each}</code> : 'Quickest'}
            </label>
          ))}
        </fieldset>
      )}
      {topic === 'threshold' && (
        <label class="field">
          Spent more than
          <input
            inputMode="decimal"
            value={threshold}
            onInput={({ currentTarget }) => onChange({ ...asked, threshold: currentTarget.value })}
          />
        </label>
      )}
      {set?.needsToken && (
        <label class="field">
          Access code
          <input
            type="password"
            autocomplete="off"
            value={token}
            onInput={({ currentTarget }) => onChange({ ...asked, token: currentTarget.value.trim() })}
          />
        </label>
      )}
    </>
  );
}
