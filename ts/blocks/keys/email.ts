// The rules for e-mail addresses.

import type { RulesVersion } from './rules.ts';
import { BLANK, type Refusal, type Rule } from './rules.ts';
import { clean, collapseSpaces, SPACES, trim } from './text.ts';
import { normalizeDomain } from './web.ts';

/** An address has at most 254 characters. The rest is room for a display name. */
const LONGEST_PASTED = 512;

const PLAIN_V1 = /^[!-?A-~]+@[!-?A-~]+$/;
const PLAIN_V2 = /^\w[\w.+-]*@[a-z\d-]+(?:\.[a-z\d-]+)+$/i;
/** RFC 5322's address, but with dots anywhere after the start, as some providers have handed out. */
const MAILBOX = /^(?:"[^"@ ]+"|(?!['.])[^ @<>()[\],;:"\\“”«»\ufffd]+)$/;
const DOMAIN = /^(?:\[[\w:.]+\]|[\w\xc0-\u1fff\u3005-\ufffc-]+(?:[.。][\w\xc0-\u1fff\u3005-\ufffc-]+)*)$/;
const STRAY_BEFORE = /^(?:[-*] |[ <([{"'“”„«»「•,;:.])+/;
const STRAY_AFTER = /[ >)\]}"'“”«»」,;:.!?…。、|]+$/;

const NOT_EMAIL: Refusal = { reason: 'not an e-mail address' };
const SEVERAL: Refusal = { reason: 'several e-mail addresses in one' };

function normalizeEmailV1(text: string): string | Refusal {
  if (PLAIN_V1.test(text)) return text.toLowerCase();
  const address = trim(text).replace(SPACES, ' ').toLowerCase().normalize('NFC');
  if (address === '') return BLANK;
  return /^[^@ ]+@[^@ ]+$/.test(address) ? address : NOT_EMAIL;
}

function isAddress(text: string): boolean {
  const parts = text.split('@');
  return parts.length === 2 && MAILBOX.test(parts[0]) && DOMAIN.test(parts[1]);
}

function withoutScheme(text: string): string {
  const link = /^mailto: ?([^?]*)/.exec(text)?.[1];
  // Exchange lists a mailbox's addresses behind "smtp:".
  if (link === undefined) return text.replace(/^smtp: ?/, '');
  try {
    return decodeURIComponent(link).toLowerCase();
  } catch {
    return link;
  }
}

/** The address inside quotes, brackets, a link's scheme and the punctuation of a sentence, if that is all. */
function bareAddress(text: string): string | undefined {
  const unmarked = text.replace(/^(`|\*+)(.*)\1$/, '$2');
  if (isAddress(unmarked)) return unmarked;
  const address = withoutScheme(unmarked.replace(STRAY_BEFORE, '').replace(STRAY_AFTER, ''));
  return isAddress(address) ? address : undefined;
}

/** The parser is part of version 2 of the rule, which is why its own version is pinned exactly. */
export async function emailRule(version: RulesVersion): Promise<Rule> {
  if (version === 1) return normalizeEmailV1;
  const { parseOneAddress } = (await import('email-addresses')).default;

  /** For an address with a display name or a comment. */
  const namedAddress = (text: string): string | Refusal => {
    const input = text
      .replace(/[ ,;.]+$/, '')
      .replace(/[<[(]mailto:([^>\])]*)[>\])]$/, '<$1>')
      .replace(/^\[(.*)\]</, '$1<')
      .replace(/<[ ']*([^<>]*[^<> '])[ ']*>$/, '<$1>');
    const parsed = parseOneAddress({ input, rfc6532: true, atInDisplayName: true, commaInDisplayName: true });
    const address = parsed?.type === 'mailbox' ? bareAddress(parsed.address) : undefined;
    const others = (address ? input.replaceAll(address, '') : input.replace('@', '')).includes('@');
    if (others) return address || /@.*[ ,;].*@/.test(input) ? SEVERAL : NOT_EMAIL;
    return address ?? NOT_EMAIL;
  };

  return (text) => {
    if (text.length > LONGEST_PASTED) return NOT_EMAIL;
    if (PLAIN_V2.test(text)) return text.toLowerCase();
    const pasted = collapseSpaces(clean(text)).replace(/[‘’]/g, "'").toLowerCase().normalize('NFC');
    if (pasted === '') return BLANK;
    return bareAddress(pasted) ?? (pasted.includes('@') ? namedAddress(pasted) : NOT_EMAIL);
  };
}

/** Gmail ignores dots, and all that follows a plus. */
export function withGmailAliasesJoined(address: string): string | Refusal {
  if (!address.endsWith('@gmail.com') && !address.endsWith('@googlemail.com')) return address;
  const at = address.indexOf('@');
  const mailbox = address.slice(0, at).replace(/\+.*|\./gs, '');
  return mailbox === '' ? NOT_EMAIL : mailbox + address.slice(at);
}

export function withAsciiDomain(address: string): string | Refusal {
  const start = address.indexOf('@') + 1;
  if (/^[!-~]+$/.test(address.slice(start))) return address;
  const domain = normalizeDomain(address.slice(start));
  return typeof domain === 'string' ? address.slice(0, start) + domain : NOT_EMAIL;
}
