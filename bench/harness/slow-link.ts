// A proxy on loopback that gives TCP connections a slow link's rates and delay, for a browser to load pages through.
import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

export interface SlowLink {
  downMbit: number;
  upMbit: number;
  roundTripMs: number;
}

const SEGMENT_BYTES = 1460;
/** TCP's first window, which then grows by whatever is acknowledged. */
const FIRST_WINDOW_SEGMENTS = 10;

/** One direction, which all connections share. */
interface Line {
  readonly mbit: number;
  freeAt: number;
  bytes: number;
}

const until = (time: number): Promise<void> => sleep(Math.max(0, time - performance.now()));

async function carry(
  from: Socket,
  to: Socket,
  line: Line,
  roundTripMs: number,
  openAt: number,
): Promise<void> {
  /** When each segment may leave. In slow start, an acknowledgement releases two. */
  const releases: number[] = Array(FIRST_WINDOW_SEGMENTS).fill(openAt);
  let delivered: Promise<unknown> = Promise.resolve();
  for await (const bytes of from.iterator({ destroyOnReturn: false })) {
    for (let at = 0; at < bytes.length; at += SEGMENT_BYTES) {
      const segment = bytes.subarray(at, at + SEGMENT_BYTES);
      const release = releases.shift()!;
      if (release > performance.now()) await until(release);
      line.freeAt = Math.max(line.freeAt, performance.now()) + (8 * segment.length) / (1000 * line.mbit);
      line.bytes += segment.length;
      releases.push(line.freeAt + roundTripMs, line.freeAt + roundTripMs);
      delivered = Promise.all([delivered, until(line.freeAt + roundTripMs / 2)]).then(() =>
        to.write(segment),
      );
    }
  }
  await delivered;
  to.end();
}

/** Forwards to a port of this machine. A connection takes one round trip to open. Nothing is lost. */
export async function slowProxy(
  target: number,
  { downMbit, upMbit, roundTripMs }: SlowLink,
): Promise<{ port: number; bytes(): number; close(): void }> {
  const [down, up] = [downMbit, upMbit].map((mbit): Line => ({ mbit, freeAt: 0, bytes: 0 }));
  const sockets: Socket[] = [];
  const server = createServer({ noDelay: true, allowHalfOpen: true }, (near) => {
    const far = connect({ port: target, host: '127.0.0.1', noDelay: true, allowHalfOpen: true });
    const openAt = performance.now() + roundTripMs;
    const drop = (): void => [near, far].forEach((socket) => void socket.destroy());
    for (const socket of [near, far]) sockets.push(socket.on('error', drop));
    Promise.all([
      carry(near, far, up, roundTripMs, openAt),
      carry(far, near, down, roundTripMs, openAt),
    ]).catch(drop);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    port: (server.address() as AddressInfo).port,
    bytes: () => down.bytes + up.bytes,
    close(): void {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
