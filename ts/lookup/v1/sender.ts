// The sender's adapter: makes a client of the first release look like one that makes the three calls.
import { describeRules, isKinds, readRules } from '../../blocks/keys/index.ts';
import { PsiError } from '../../runtime/index.ts';
import type { Bound, Conversation, Message, ValueOf } from '../../wire/index.ts';
import { Fetch, Outline, Part } from '../methods/dh/shape.ts';
import {
  CALL_VERSIONS,
  type Description,
  Evaluate,
  type EvaluateCall,
  type Opening,
  Reply,
  Retrieve,
  type RetrieveCall,
} from '../protocol.ts';
import {
  Announcement,
  BucketFetch,
  BucketPlan,
  NO_TABLE,
  SUITE,
  Translation,
  UnpaddedPart,
  VERSIONS,
} from './messages.ts';

type Query = NonNullable<ValueOf<typeof Opening>['query']>;

/** It gets the set's first method, and the first version of the rules, which reads well-formed keys alike. */
function announcementOf(description: Description): ValueOf<typeof Announcement> {
  const { normalize } = readRules(description.rules)!;
  if (description.suite !== SUITE || isKinds(normalize)) {
    const what = isKinds(normalize) ? 'records with kinds of key' : `the suite '${description.suite}'`;
    throw new PsiError(
      'MISMATCH',
      `The set uses ${what}, which this client lacks. Upgrade the client's veilset.`,
    );
  }
  const [{ name, parameters }] = description.methods;
  return { ...description, versions: VERSIONS, method: name, parameters, rules: describeRules(normalize, 1) };
}

export class FirstReleaseClient extends Translation {
  readonly #query: Query | undefined;
  readonly #description: Description;
  readonly #announcement: ValueOf<typeof Announcement>;
  #announced = false;
  #retrievals = 0;
  #maxBytes = 0;
  #retrievesAgain = false;

  constructor(peer: Conversation, { query }: ValueOf<typeof Opening>, description: Description) {
    super(peer);
    this.#query = query;
    this.#description = description;
    this.#announcement = announcementOf(description);
  }

  override async nextTag(): Promise<number | undefined> {
    return this.#retrievals === 0 || this.#retrievesAgain ? Retrieve.tag : undefined;
  }

  override async receive<T>(type: Message<T>, bound: Bound): Promise<T> {
    if (type.tag === Evaluate.tag) return this.#evaluateCall() as T;
    if (type.tag === Retrieve.tag) return this.#retrieveCall() as T;
    if (type.tag === Fetch.tag) return (await this.#fetch(bound)) as T;
    return super.receive(type, bound);
  }

  override async send<T>(type: Message<T>, value: T): Promise<void> {
    if (type.tag === Reply.tag) {
      if (!this.#announced) await super.send(Announcement, this.#announcement);
      this.#announced = true;
      return;
    }
    if (type.tag === Part.tag) return super.send(UnpaddedPart, value as ValueOf<typeof Part>);
    if (type.tag === Outline.tag) {
      const { delta, bytes } = value as ValueOf<typeof Outline>;
      this.#retrievesAgain = delta && bytes <= this.#maxBytes && this.#retrievals === 1;
      return super.send(BucketPlan, value as ValueOf<typeof Outline>);
    }
    return super.send(type, value);
  }

  /** A query for another method or other rules names none, which the sender answers with MISMATCH. */
  #setup(): Pick<EvaluateCall, 'versions' | 'method' | 'suite' | 'rules' | 'table' | 'ticket'> {
    const { method, rules } = this.#announcement;
    return {
      versions: CALL_VERSIONS,
      method: this.#query!.setup === `${method} ${rules}` ? method : '',
      suite: SUITE,
      rules: this.#description.rules,
      table: NO_TABLE,
      ticket: undefined,
    };
  }

  #evaluateCall(): EvaluateCall {
    const { items, proof, held } = this.#query!;
    const evaluations = this.#description.publicKey ? items : 0;
    return { ...this.#setup(), items, proof, held, evaluations, count: evaluations };
  }

  #retrieveCall(): RetrieveCall {
    const { parameters, labelBytes } = this.#announcement;
    const items = this.#retrievals++ === 0 ? this.#query!.items : 0;
    this.#retrievesAgain = false;
    return { ...this.#setup(), parameters, labelBytes, items, last: false };
  }

  async #fetch(bound: Bound): Promise<ValueOf<typeof Fetch>> {
    const { buckets, held, maxBytes } = await super.receive(BucketFetch, bound);
    this.#maxBytes = maxBytes;
    const mayPatch = this.#retrievals === 1;
    return {
      prefixes: buckets,
      extraBits: 0,
      partBits: undefined,
      sketch: undefined,
      held: mayPatch ? held : undefined,
      maxBytes,
    };
  }
}
