// An authenticated, encrypted channel between two holders of a 128-bit random secret.
//
//   dialer    version, ephemeral X25519 key, MAC of both under the secret
//   listener  version, ephemeral X25519 key
//   each      secretstream header, and an empty sealed message that confirms its key
//
// A direction's key is BLAKE2b, keyed by the secret, of the direction, the X25519 result and both
// hellos. The secret must be random: the dialer's MAC would let a password be guessed offline.
import {
  concatBytes,
  ignore,
  loadSodium,
  PsiError,
  randomBytes,
  type Sodium,
  utf8,
  wipingCopies,
} from '../runtime/index.ts';
import { refusalError, refusalMessage, unlessRefusal } from './refusals.ts';
import { ReusableBuffer } from './reusable-buffer.ts';
import {
  HEADER_BYTES,
  loadSecretStream,
  SEAL_BYTES,
  type SecretStream,
  type StreamState,
} from './secretstream.ts';
import {
  channelClosed,
  checkMessage,
  MAX_MESSAGE_BYTES,
  releasingChannels,
  type SocketChannel,
} from './socket.ts';

export const SECRET_BYTES = 16;

const VERSION = 1;
const KEY_BYTES = 32;
const HELLO_BYTES = 1 + KEY_BYTES;

type Side = 'dialer' | 'listener';

interface Handshake {
  sodium: Sodium;
  stream: SecretStream;
  channel: SocketChannel;
  secret: Uint8Array;
  privateKey: Uint8Array;
  hello: Uint8Array;
}

export function secureAsDialer(channel: SocketChannel, secret: Uint8Array): Promise<SocketChannel> {
  return shakeHands(channel, secret, async (handshake) => {
    const { hello } = handshake;
    // A relay may refuse and close before this is sent. Its reason is then still there to read.
    await channel.send(concatBytes([hello, derive(handshake, 'hello', hello)])).catch(ignore);
    const reply = unlessRefusal(await channel.receive());
    if (reply.length !== HELLO_BYTES || reply[0] !== VERSION) throw notAnInvitation();
    return confirmKeys(handshake, 'dialer', reply);
  });
}

export function secureAsListener(channel: SocketChannel, secret: Uint8Array): Promise<SocketChannel> {
  return shakeHands(channel, secret, async (handshake) => {
    const first = await channel.receive();
    if (first[0] !== VERSION) {
      await channel.send(refusalMessage('version'));
      throw refusalError('version');
    }
    const hello = first.subarray(0, HELLO_BYTES);
    const mac = first.subarray(HELLO_BYTES);
    if (mac.length !== KEY_BYTES || !handshake.sodium.memcmp(mac, derive(handshake, 'hello', hello))) {
      await channel.send(refusalMessage('secret'));
      throw refusalError('secret');
    }
    await channel.send(handshake.hello.slice());
    return confirmKeys(handshake, 'listener', hello);
  });
}

async function shakeHands(
  channel: SocketChannel,
  secret: Uint8Array,
  steps: (handshake: Handshake) => Promise<SocketChannel>,
): Promise<SocketChannel> {
  const privateKey = randomBytes(KEY_BYTES);
  try {
    const stream = await loadSecretStream();
    const sodium = await loadSodium();
    const publicKey = wipingCopies(sodium, () => sodium.crypto_scalarmult_base(privateKey));
    const hello = concatBytes([Uint8Array.of(VERSION), publicKey]);
    return await steps({ sodium, stream, channel, secret, privateKey, hello });
  } catch (error) {
    channel.close();
    throw error;
  } finally {
    privateKey.fill(0);
  }
}

async function confirmKeys(handshake: Handshake, side: Side, theirs: Uint8Array): Promise<SocketChannel> {
  const { stream, channel, hello } = handshake;
  const shared = sharedPoint(handshake, theirs.subarray(1));
  const material = concatBytes(side === 'dialer' ? [shared, hello, theirs] : [shared, theirs, hello]);
  const sendKey = derive(handshake, side, material);
  const receiveKey = derive(handshake, side === 'dialer' ? 'listener' : 'dialer', material);
  const sealed = new SealedChannel(stream, channel);
  try {
    await sealed.start(sendKey, receiveKey);
    return sealed;
  } catch (error) {
    sealed.close();
    throw error;
  } finally {
    for (const bytes of [shared, material, sendKey, receiveKey]) bytes.fill(0);
  }
}

function sharedPoint({ sodium, privateKey }: Handshake, publicKey: Uint8Array): Uint8Array {
  try {
    return wipingCopies(sodium, () => sodium.crypto_scalarmult(privateKey, publicKey));
  } catch {
    // libsodium refuses the points of small order.
    throw notAnInvitation();
  }
}

function derive({ sodium, secret }: Handshake, purpose: Side | 'hello', data: Uint8Array): Uint8Array {
  const input = concatBytes([utf8(`veilset invitation ${purpose}\0`), data]);
  const key = wipingCopies(sodium, () => sodium.crypto_generichash(KEY_BYTES, input, secret));
  // BLAKE2b leaves its result on the stack, where the next one overwrites it.
  sodium.crypto_generichash(KEY_BYTES, input.fill(0), new Uint8Array(SECRET_BYTES));
  return key;
}

/** The inner channel must be done with a message once it has sent it, as the sockets of both platforms are. */
class SealedChannel implements SocketChannel {
  readonly #stream: SecretStream;
  readonly #inner: SocketChannel;
  readonly #sendBuffer = new ReusableBuffer(MAX_MESSAGE_BYTES);
  #sending: StreamState | undefined;
  #receiving: StreamState | undefined;
  #failure: unknown;

  constructor(stream: SecretStream, inner: SocketChannel) {
    this.#stream = stream;
    this.#inner = inner;
    releasingChannels.add(this);
  }

  async start(sendKey: Uint8Array, receiveKey: Uint8Array): Promise<void> {
    const header = randomBytes(HEADER_BYTES);
    this.#sending = this.#stream.start(sendKey, header);
    await this.#inner.send(concatBytes([header, this.#seal(new Uint8Array(0))]));
    const confirmation = unlessRefusal(await this.#inner.receive());
    if (confirmation.length !== HEADER_BYTES + SEAL_BYTES) throw notAnInvitation();
    this.#receiving = this.#stream.start(receiveKey, confirmation.subarray(0, HEADER_BYTES));
    if (!this.#open(confirmation.subarray(HEADER_BYTES))) throw refusalError('secret');
  }

  async send(message: Uint8Array): Promise<void> {
    checkMessage(message, SEAL_BYTES);
    const sealed = this.#seal(message);
    await this.#inner.send(sealed);
    this.#sendBuffer.giveBack(sealed);
  }

  async receive(): Promise<Uint8Array> {
    try {
      const message = this.#open(unlessRefusal(await this.#inner.receive()));
      if (message) return message;
      throw new PsiError(
        'PROTOCOL',
        'A message was altered, replayed or dropped on its way. Try again on a network that you trust.',
      );
    } catch (error) {
      this.#failure ??= error;
      this.close();
      throw this.#failure;
    }
  }

  close(): void {
    this.#sending?.fill(0);
    this.#receiving?.fill(0);
    this.#sending = undefined;
    this.#receiving = undefined;
    this.#failure ??= channelClosed();
    this.#inner.close();
  }

  unref(): void {
    this.#inner.unref?.();
  }

  bytesArrived(): number {
    return this.#inner.bytesArrived?.() ?? 0;
  }

  get hidesProgress(): boolean | undefined {
    return this.#inner.hidesProgress;
  }

  #seal(message: Uint8Array): Uint8Array {
    if (!this.#sending) throw this.#failure;
    const sealed = this.#sendBuffer.take(message.length + SEAL_BYTES);
    this.#stream.seal(this.#sending, message, sealed);
    return sealed;
  }

  #open(sealed: Uint8Array): Uint8Array | undefined {
    return this.#receiving && this.#stream.open(this.#receiving, sealed);
  }
}

function notAnInvitation(): PsiError {
  return new PsiError(
    'PROTOCOL',
    'The other side does not answer invitations. Check the address, or drop the part after #.',
  );
}
