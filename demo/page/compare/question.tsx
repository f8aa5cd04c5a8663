// Choosing the question, who learns its answer, and which columns the giving side brings.
import type { VNode } from 'preact';
import type { Column } from '../common/model.ts';
import { Choice } from '../common/outcome.tsx';
import type { Plan } from './plan.ts';

/** A plan before the keys are chosen. */
export type Terms = Omit<Plan, 'normalize'>;

interface Props {
  terms: Terms;
  onChange(terms: Terms): void;
}

export const QUESTION_TITLES: Record<Plan['question'], string> = {
  rows: 'Which rows do we have in common?',
  columns: 'Common rows, with columns added',
  totals: 'Only totals',
};

const QUESTION_NOTES: Record<Plan['question'], string> = {
  rows: 'For one of you, or for both.',
  columns: 'One of you adds cells to the other’s matches.',
  totals: 'How many match, and sums. Nobody learns who.',
};

/** `isJoining`: the other side is a command, which may have taken either role in a mutual run. */
function learners(
  { question }: Terms,
  isJoining: boolean,
): [title: string, receives: boolean, mutual: boolean][] {
  const one: ReturnType<typeof learners> = [
    ['Only the other person', false, false],
    ['Only me', true, false],
  ];
  if (question !== 'rows') return one;
  if (!isJoining) return [['Both of us', false, true], ...one];
  return [
    ['Both of us, and they are the receiver', false, true],
    ['Both of us, and they are the sender', true, true],
    ...one,
  ];
}

export function QuestionChooser({ terms, isJoining, onChange }: Props & { isJoining: boolean }): VNode {
  const options = learners(terms, isJoining);
  const chosen = options.findIndex(
    ([, receives, mutual]) => receives === terms.receives && mutual === terms.mutual,
  );
  return (
    <>
      <div class="choices">
        {(Object.keys(QUESTION_TITLES) as Plan['question'][]).map((question) => (
          <Choice
            key={question}
            group="question"
            title={QUESTION_TITLES[question]}
            isChosen={terms.question === question}
            onChoose={() => onChange({ question, receives: false, mutual: question === 'rows' })}
          >
            {QUESTION_NOTES[question]}
          </Choice>
        ))}
      </div>
      <label class="field">
        Who gets the result
        <select
          value={chosen}
          onChange={({ currentTarget }) => {
            const [, receives, mutual] = options[currentTarget.selectedIndex];
            onChange({ question: terms.question, receives, mutual });
          }}
        >
          {options.map(([title], at) => (
            <option key={title} value={at}>
              {title}
            </option>
          ))}
        </select>
      </label>
    </>
  );
}

/** For the side that gives: the columns to add or to sum, and the least count for totals. */
export function GivenColumns({
  terms,
  columns,
  onChange,
}: Props & { columns: readonly Column[] }): VNode | null {
  const { question, receives, given = [], minCount } = terms;
  if (question === 'rows' || receives) return null;
  const isTotals = question === 'totals';
  const offered = columns.filter(({ isNumeric }) => isNumeric || !isTotals).map(({ name }) => name);
  const toggle = (name: string): void =>
    onChange({ ...terms, given: offered.filter((each) => given.includes(each) !== (each === name)) });
  return (
    <>
      {offered.length > 0 && (
        <fieldset class="row">
          <legend class="hint">
            {isTotals ? 'Your columns to sum, if any' : 'Your columns to add to their matching rows'}
          </legend>
          {offered.map((name) => (
            <label class="tick" key={name}>
              <input type="checkbox" checked={given.includes(name)} onChange={() => toggle(name)} />
              {name}
            </label>
          ))}
        </fieldset>
      )}
      {isTotals && (
        <label class="field">
          Show nothing if fewer people match than
          <input
            type="number"
            min={1}
            max={2 ** 24}
            value={minCount ?? ''}
            onInput={({ currentTarget }) =>
              onChange({ ...terms, minCount: currentTarget.valueAsNumber || undefined })
            }
          />
        </label>
      )}
    </>
  );
}
