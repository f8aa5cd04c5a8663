// What two people agree to, and the link that carries it. All of it stands after the #, which no request holds.
import type { Kinds, Normalize } from 'veilset';
import { isKinds, NORMALIZER_TITLES, partsOf } from '../common/key-types.ts';

export const QUESTIONS = ['rows', 'columns', 'totals'] as const;

/** One side's view of a comparison. Each side runs what its own plan says, so a forged link gains nothing. */
export interface Plan {
  question: (typeof QUESTIONS)[number];
  /** The receiver learns the result. The other side gives any columns. */
  receives: boolean;
  /** For `rows`: both learn it. */
  mutual: boolean;
  normalize: Normalize | Kinds;
  /** The columns to add or to sum. Unknown to a receiver whose partner has yet to choose them. */
  given?: string[];
  /** For `totals`: below this many matches, nothing is shown. */
  minCount?: number;
}

/** What a link holds. */
export interface Offer {
  invitation: string;
  /** The plan of whoever opens the link. */
  plan: Plan;
  /** The names of the inviter's columns for each kind of key, which help to find one's own. */
  keyColumns: string[];
}

const MAX_KINDS = 8;
const MAX_PARTS = 16;

/** Undefined for text that is no address. */
export function hostOf(address: string): string | undefined {
  try {
    return new URL(address).host;
  } catch {
    return undefined;
  }
}

export const isInvitation = (text: string): boolean =>
  /^wss?:\/\/[^\s#]+#[\da-f]+$/i.test(text) && hostOf(text) !== undefined;

export const flipped = (plan: Plan): Plan => ({ ...plan, receives: !plan.receives });

export function toLink(offer: Offer): string {
  const bytes = new TextEncoder().encode(JSON.stringify(offer));
  const base64 = btoa(String.fromCharCode(...bytes));
  return new URL(`#${base64.replaceAll('+', '-').replaceAll('/', '_').replaceAll('=', '')}`, location.href)
    .href;
}

const isTexts = (value: unknown): boolean =>
  Array.isArray(value) && value.every((text) => typeof text === 'string');

function isNormalize(normalize: Normalize): boolean {
  const parts = partsOf(normalize);
  return (
    isTexts(parts) &&
    parts.length > 0 &&
    parts.length <= MAX_PARTS &&
    parts.every((part) => Object.hasOwn(NORMALIZER_TITLES, part))
  );
}

function isPlan({ question, receives, mutual, normalize, given = [], minCount = 1 }: Plan): boolean {
  const kinds = isKinds(normalize) ? Object.values(normalize) : [normalize];
  return (
    QUESTIONS.includes(question) &&
    typeof receives === 'boolean' &&
    (mutual === false || (mutual === true && question === 'rows')) &&
    kinds.length > 0 &&
    kinds.length <= MAX_KINDS &&
    kinds.every(isNormalize) &&
    isTexts(given) &&
    Number.isSafeInteger(minCount)
  );
}

/** Undefined for a fragment that is cut short or altered. */
export function fromFragment(fragment: string): Offer | undefined {
  try {
    const binary = atob(fragment.slice(1).replaceAll('-', '+').replaceAll('_', '/'));
    const offer: Offer = JSON.parse(
      new TextDecoder().decode(Uint8Array.from(binary, (byte) => byte.charCodeAt(0))),
    );
    if (!isInvitation(offer.invitation) || !isPlan(offer.plan) || !isTexts(offer.keyColumns))
      return undefined;
    // What this side gives is for this side to choose.
    return offer.plan.receives
      ? offer
      : { ...offer, plan: { ...offer.plan, given: undefined, minCount: undefined } };
  } catch {
    return undefined;
  }
}

/** The command with which a partner without a browser takes up an offer. Capitals are for them to fill in. */
export function toCommand({ invitation, plan }: Offer): string {
  const { question, receives, mutual, normalize } = plan;
  const columns = (type: Normalize): string[] => partsOf(type).map((part) => `COLUMN:${part}`);
  const keys = isKinds(normalize)
    ? Object.entries(normalize).map(([kind, type]) => `--match ${kind}=${columns(type).join('+')}`)
    : columns(normalize).map((column) => `--column ${column}`);
  return [
    `veilset pair ${question === 'totals' ? 'totals' : 'intersection'} FILE --as ${receives ? 'receiver' : 'sender'}`,
    ...keys,
    ...(question === 'columns' && !receives ? ['--label COLUMN'] : []),
    ...(mutual ? ['--mutual'] : []),
    ...(question === 'totals' ? [] : ['--security malicious']),
    `--connect '${invitation}'`,
  ].join(' ');
}
