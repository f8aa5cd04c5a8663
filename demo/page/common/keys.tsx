// Choosing what to match by: kinds of key, their columns, and how the list writes phone numbers and dates.
import type { VNode } from 'preact';
import { useEffect, useMemo, useState } from 'preact/hooks';
import type { Kinds, Normalize } from 'veilset';
import { engine } from './engine.ts';
import {
  followMatching,
  freeMatching,
  KEY_TYPES,
  NORMALIZER_TITLES,
  newRule,
  partsOf,
  suggestMatching,
  titleOf,
  uses,
} from './key-types.ts';
import type { Column, Matching, Preview, Rule } from './model.ts';

const MAX_KINDS = 8;

type Spelling = Pick<Matching, 'country' | 'dateOrder'>;

/** A suggestion for each new list, and then the visitor's changes. `fixed` is what the other side has settled. */
export function useMatching(
  preview: Preview | undefined,
  fixed?: Normalize | Kinds,
): [Matching | undefined, (next: Matching) => void] {
  const columns = preview?.columns ?? [];
  const basis = JSON.stringify([columns.map(({ name, looksLike }) => [name, looksLike]), fixed]);
  const suggested = useMemo(() => {
    if (columns.length === 0) return undefined;
    return fixed ? followMatching(fixed, columns) : suggestMatching(columns);
  }, [basis]);
  const [changed, setChanged] = useState<{ basis: string; matching: Matching }>();
  const { country, dateOrder } = changed?.matching ?? {};
  const matching =
    changed?.basis === basis ? changed.matching : suggested && { ...suggested, country, dateOrder };
  return [matching, (next) => setChanged({ basis, matching: next })];
}

interface RuleProps {
  rule: Rule;
  columns: readonly Column[];
  takesMore: boolean;
  onChange(rule: Rule): void;
}

function KeyColumns({ rule, columns, takesMore, onChange }: RuleProps): VNode {
  const parts = partsOf(rule.normalize);
  const pick = (at: number, part: number, name: string): void =>
    onChange({ ...rule, keys: rule.keys.with(at, rule.keys[at].with(part, name)) });
  return (
    <div class="columns">
      {rule.keys.flatMap((key, at) =>
        key.map((chosen, part) => (
          <select
            key={`${at} ${part}`}
            aria-label={`${NORMALIZER_TITLES[parts[part]]}: column${at > 0 ? ` ${at + 1}` : ''}`}
            value={chosen}
            onChange={({ currentTarget }) => pick(at, part, currentTarget.value)}
          >
            <option value="">{parts.length > 1 ? `No column for the ${parts[part]}` : 'No column'}</option>
            {columns.map(({ name, example }) => (
              <option key={name} value={name}>
                {example ? `${name}  ·  ${example}` : name}
              </option>
            ))}
          </select>
        )),
      )}
      {takesMore && columns.length > parts.length * rule.keys.length && (
        <button
          type="button"
          class="link"
          onClick={() => onChange({ ...rule, keys: [...rule.keys, parts.map(() => '')] })}
        >
          Also in another column
        </button>
      )}
    </div>
  );
}

function CountryChooser({ country = '', onChange }: Spelling & { onChange(change: Spelling): void }): VNode {
  const [countries, setCountries] = useState<{ code: string; name: string }[]>([]);
  useEffect(() => void engine.phoneCountries().then(setCountries), []);
  return (
    <label class="field">
      Phone numbers without a + are from
      <select
        value={country}
        onChange={({ currentTarget }) => onChange({ country: currentTarget.value || undefined })}
      >
        <option value="">No country: skip them</option>
        {countries.map(({ code, name }) => (
          <option key={code} value={code}>
            {name}
          </option>
        ))}
      </select>
    </label>
  );
}

function DateOrderChooser({ dateOrder, onChange }: Spelling & { onChange(change: Spelling): void }): VNode {
  return (
    <label class="field">
      03/04/1980 means
      <select
        value={dateOrder ?? ''}
        onChange={({ currentTarget }) =>
          onChange({ dateOrder: (currentTarget.value || undefined) as Spelling['dateOrder'] })
        }
      >
        <option value="">My list has no such dates</option>
        <option value="dmy">3 April 1980</option>
        <option value="mdy">March 4, 1980</option>
      </select>
    </label>
  );
}

interface KeysProps {
  matching: Matching;
  columns: readonly Column[];
  /** Whether the other side has settled the kinds. `theirs` then names its columns for each, if it told. */
  isFixed: boolean;
  theirs?: readonly string[];
  onChange(matching: Matching): void;
}

export function KeyChooser({ matching, columns, isFixed, theirs = [], onChange }: KeysProps): VNode {
  const { rules } = matching;
  const setRules = (next: Rule[]): void =>
    onChange({ ...matching, ...(isFixed ? { rules: next } : freeMatching(next)) });
  const retype = (at: number, type: Normalize): void => {
    const rule = newRule(type, columns, rules.toSpliced(at, 1));
    const [[first]] = rules[at].keys;
    // Where no column looks right for the type, the one that was chosen stays.
    setRules(rules.with(at, rule.keys[0][0] ? rule : { ...rule, keys: [rule.keys[0].with(0, first)] }));
  };
  const unused = KEY_TYPES.find((type) =>
    rules.every(({ normalize }) => String(normalize) !== String(type)),
  )!;
  const hasChoice = !isFixed || matching.isRecords || columns.length > 1;
  const spell = (change: Spelling): void => onChange({ ...matching, ...change });
  return (
    <>
      {hasChoice &&
        rules.map((rule, at) => (
          <div class="rule" key={at}>
            <span class="hint">{at === 0 ? 'Match by' : 'or else by'}</span>
            {isFixed ? (
              <span class="type">
                {titleOf(rule.normalize)}
                {theirs[at] && <small>Their column: {theirs[at]}</small>}
              </span>
            ) : (
              <div class="columns">
                <select
                  aria-label={at === 0 ? 'Match by' : `Or else by (${at + 1})`}
                  value={String(rule.normalize)}
                  onChange={({ currentTarget }) => retype(at, KEY_TYPES[currentTarget.selectedIndex])}
                >
                  {KEY_TYPES.map((type) => (
                    <option key={String(type)} value={String(type)}>
                      {titleOf(type)}
                    </option>
                  ))}
                </select>
                {rules.length > 1 && (
                  <button
                    type="button"
                    class="link"
                    aria-label={`Remove ${titleOf(rule.normalize)}`}
                    onClick={() => setRules(rules.toSpliced(at, 1))}
                  >
                    Remove
                  </button>
                )}
              </div>
            )}
            <KeyColumns
              rule={rule}
              columns={columns}
              takesMore={!isFixed || matching.isRecords}
              onChange={(next) => setRules(rules.with(at, next))}
            />
          </div>
        ))}
      {!isFixed && columns.length > 1 && rules.length < MAX_KINDS && (
        <button
          type="button"
          class="link"
          onClick={() => setRules([...rules, newRule(unused, columns, rules)])}
        >
          Add another way to match
        </button>
      )}
      {uses(matching, 'phone') && <CountryChooser country={matching.country} onChange={spell} />}
      {uses(matching, 'date') && <DateOrderChooser dateOrder={matching.dateOrder} onChange={spell} />}
    </>
  );
}
