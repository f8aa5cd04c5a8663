// What a pairing holds against: the flag that asks for it, the help that explains it, and the summary's words.
import type { Option } from 'commander';
import type { Security } from '../../runtime/index.ts';
import { choice } from '../flags.ts';

export const securityOption = (): Option =>
  choice(
    '--security <level>',
    'the least that this side accepts; default: semi-honest, but malicious for an intersection with --relay',
    ['malicious', 'semi-honest'],
  );

export const SECURITY_HELP = `
What the other side can learn, unnoticed, if it runs altered code:
  intersection, with --security malicious (methods prty and voprf)
                whether you hold about twice as many keys as it announced;
                --max-peer-items bounds that
  intersection by dh
                whether you hold as many keys as it announced
  intersection by any other method, which it can pick under auto
                all of your keys that it can guess, such as phone numbers
  cardinality, private-id
                which keys are common
  sum, totals, shares
                that, and your values; noise does not stop it
  union, predicate
                all of your keys, and in predicate your values`;

/** Whoever waits at a relay may not know who comes, and has no released program to keep working. */
export function securityFor(
  operation: string,
  flags: { security?: Security; relay?: string },
): Security | undefined {
  return (
    flags.security ?? (operation === 'intersection' && flags.relay !== undefined ? 'malicious' : undefined)
  );
}

/** A sentence on the security that a run `had`, and on how to ask for more. */
export function describeSecurity(
  operation: string,
  had: Security | undefined,
  asked: Security | undefined,
): string {
  if (had === 'malicious') {
    const advice = asked === 'malicious' ? '' : ' To insist on that, add --security malicious.';
    return `Security: malicious, which holds even if the other side cheats.${advice}`;
  }
  const advice =
    operation === 'intersection'
      ? 'add --security malicious'
      : 'run an intersection with --security malicious';
  return `Security: semi-honest, which trusts the other side not to cheat. For more, ${advice}.`;
}
