import { Hello, Opening } from '../../ts/pair/session/greeting.ts';
import { Ready } from '../../ts/pair/session/handshake.ts';
import { handled } from '../../ts/runtime/index.ts';
import { Link } from '../../ts/wire/index.ts';

/** A pairing's peer that agrees with any greeting, sends `ready` if given, and then only heartbeats. */
export function agreeableGreeting(channel, ready?) {
  const { main } = new Link(channel);
  const greet = async () => {
    const hello = await main.receive(Hello, { atMost: 1000 });
    await main.send(Hello, { ...hello, receives: !hello.receives });
    await main.send(Opening, await main.receive(Opening, { atMost: 1000 }));
    if (ready) await main.send(Ready, ready);
  };
  return handled(greet());
}
