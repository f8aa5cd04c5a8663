// The rules for domains and URLs. The platform's WHATWG parser does the work, punycode included.
import { BLANK, type Refusal } from './rules.ts';
import { clean, trim } from './text.ts';

const LONGEST_DOMAIN = 253;
const LABELS = /^[a-z0-9_-]{1,63}(?:\.[a-z0-9_-]{1,63})*$/;
/** The URL parser would take these for the start of a port, a path or an escape, and drop or decode the rest. */
const NOT_IN_HOST = /[\s/\\:@?#%]/;
const ENDS_IN_NUMBER = /(?:^|\.)\d+$/;
/** Without the slashes, example.com:8080 would pass as a URL whose scheme is example.com. */
const SCHEME = /^[a-z][a-z0-9+.-]*:\/\/|^(?:https?|mailto|tel|urn|data|magnet):/i;
/** Threat reports write hxxp, so that nobody can click the link. */
const DEFANGED = /^hxxp/i;

const NOT_DOMAIN: Refusal = { reason: 'not a domain name' };
const NOT_URL: Refusal = { reason: 'not a URL with its scheme, such as https://' };

function parseUrl(text: string): URL | undefined {
  try {
    return new URL(text);
  } catch {
    return undefined;
  }
}

export function normalizeDomain(text: string): string | Refusal {
  const written = LABELS.test(text) ? text : trim(clean(text));
  if (written === '') return BLANK;
  if (written.length > LONGEST_DOMAIN + 1 || NOT_IN_HOST.test(written)) return NOT_DOMAIN;
  const host = /^[!-~]+$/.test(written) ? written.toLowerCase() : parseUrl(`http://${written}`)?.hostname;
  const domain = host?.replace(/\.$/, '') ?? '';
  const wellFormed = domain.length <= LONGEST_DOMAIN && LABELS.test(domain) && !ENDS_IN_NUMBER.test(domain);
  return wellFormed ? domain : NOT_DOMAIN;
}

export function normalizeUrl(text: string): string | Refusal {
  const written = trim(clean(text)).replace(/^<(.*)>$|^"(.*)"$/, '$1$2');
  if (written === '') return BLANK;
  // The parser drops tabs and line ends, which would join two URLs into one.
  const isOne = SCHEME.test(written) && !DEFANGED.test(written) && !/[\t\n\r]| https?:\/\//i.test(written);
  const url = isOne ? parseUrl(written) : undefined;
  return url ? url.href.split('#', 1)[0] : NOT_URL;
}
