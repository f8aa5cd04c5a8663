// Watches one question from outside the library: its time and bytes by phase, and what it really sends.
import type { Channel } from 'veilset';

export interface Phase {
  name: string;
  ms: number;
  bytes: number;
}

const SAMPLE_BYTES = 320;

export class Meter {
  readonly phases: Phase[] = [];
  /** The end of the longest message sent, which carries the question. Its start is a header. */
  sample: Uint8Array = new Uint8Array();
  #longest = 0;
  #unchargedBytes = 0;
  #chargedUntil = performance.now();

  tap(channel: Channel): Channel {
    return {
      send: (frame) => {
        this.#sent(frame);
        return channel.send(frame);
      },
      receive: async () => this.#received(await channel.receive()),
      close: () => channel.close(),
    };
  }

  readonly fetch: typeof fetch = async (...given) => {
    const request = new Request(...given);
    this.#sent(new Uint8Array(await request.clone().arrayBuffer()));
    const response = await fetch(request);
    const counting = new TransformStream<Uint8Array, Uint8Array>({
      transform: (chunk, stream) => stream.enqueue(this.#received(chunk)),
    });
    return response.body ? new Response(response.body.pipeThrough(counting), response) : response;
  };

  /** Progress reports work that is done, so all since the last report belongs to this one's phase. */
  charge(name: string): void {
    const now = performance.now();
    if (!this.phases.some((phase) => phase.name === name)) this.phases.push({ name, ms: 0, bytes: 0 });
    const phase = this.phases.find((each) => each.name === name)!;
    phase.ms += now - this.#chargedUntil;
    phase.bytes += this.#unchargedBytes;
    this.#chargedUntil = now;
    this.#unchargedBytes = 0;
  }

  #sent(message: Uint8Array): void {
    this.#unchargedBytes += message.length;
    if (message.length <= this.#longest) return;
    this.#longest = message.length;
    this.sample = message.slice(-SAMPLE_BYTES);
  }

  #received(message: Uint8Array): Uint8Array {
    this.#unchargedBytes += message.length;
    return message;
  }
}
