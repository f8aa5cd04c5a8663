// The client's adapter: makes a sender of the first release look like one that answers the three calls.
import {
  type Bound,
  type Conversation,
  type Message,
  negotiateVersion,
  type ValueOf,
} from '../../wire/index.ts';
import { Fetch, Outline, Part } from '../methods/dh/shape.ts';
import { Evaluate, type EvaluateCall, Opening, Reply, type ReplyHeader, Retrieve } from '../protocol.ts';
import {
  Announcement,
  BucketFetch,
  BucketPlan,
  FILTER_METHOD,
  NO_TABLE,
  SUITE,
  Translation,
  UnpaddedPart,
  VERSIONS,
} from './messages.ts';

export class FirstReleaseSender extends Translation {
  readonly #token: string | undefined;
  #query: EvaluateCall | undefined;
  #announced = false;
  #fetches = 0;
  /** Whether the sender waits for a `BucketFetch`. */
  #owesFetch = false;

  constructor(peer: Conversation, token: string | undefined) {
    super(peer);
    this.#token = token;
  }

  override async send<T>(type: Message<T>, value: T): Promise<void> {
    if (type.tag === Retrieve.tag) return;
    if (type.tag === Evaluate.tag) {
      this.#query = value as EvaluateCall;
      const { method, rules, items, proof, held } = this.#query;
      const query = { setup: `${method} ${rules}`, items, proof, held };
      return super.send(Opening, { versions: VERSIONS, token: this.#token, query });
    }
    if (type.tag !== Fetch.tag) return super.send(type, value);
    const { prefixes, held, maxBytes } = value as ValueOf<typeof Fetch>;
    this.#owesFetch = false;
    this.#fetches++;
    return super.send(BucketFetch, { buckets: prefixes, held, maxBytes });
  }

  override async receive<T>(type: Message<T>, bound: Bound): Promise<T> {
    if (type.tag === Reply.tag) return (await this.#reply(bound)) as T;
    if (type.tag === Part.tag)
      return { ...(await super.receive(UnpaddedPart, bound)), padding: new Uint8Array() } as T;
    if (type.tag !== Outline.tag) return super.receive(type, bound);
    const plan = await super.receive(BucketPlan, bound);
    this.#owesFetch = plan.delta && this.#fetches === 1;
    return { ...plan, cells: 0, digest: new Uint8Array() } as T;
  }

  /** Call it once the query has made its last call. */
  async finish(): Promise<void> {
    if (this.#owesFetch) await super.send(BucketFetch, { buckets: [], held: undefined, maxBytes: 0 });
  }

  async #reply(bound: Bound): Promise<ReplyHeader> {
    if (this.#announced) return { answered: true, description: undefined, ticket: undefined };
    this.#announced = true;
    const { versions, method, parameters, ...set } = await super.receive(Announcement, bound);
    negotiateVersion(VERSIONS, versions);
    this.#owesFetch = method === FILTER_METHOD && set.version !== this.#query?.held;
    const description = { ...set, suite: SUITE, methods: [{ name: method, parameters, table: NO_TABLE }] };
    return { answered: true, description, ticket: undefined };
  }
}
