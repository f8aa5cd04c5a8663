// Roles, and the one driver that runs them. A role is a state machine without I/O: a generator that
// pauses at each message. One that has thrown is finished, so a failed machine stays failed.
import { abortable, type Run } from '../runtime/index.ts';
import type { Message } from './schema.ts';
import type { Bound, Conversation } from './stream.ts';

export type Step =
  | { kind: 'send'; message: Message<unknown>; value: unknown }
  | { kind: 'expect'; message: Message<unknown>; bound: Bound }
  | { kind: 'both'; roles: [Role<unknown>, Role<unknown>] };

export type Role<Result = void> = AsyncGenerator<Step, Result, unknown>;

/** The value must not change until this step has finished. */
export async function* send<T>(message: Message<T>, value: T): Role {
  yield { kind: 'send', message, value };
}

/** Any other message, or a size outside the bound, ends the run with PROTOCOL. */
export async function* expect<T>(message: Message<T>, bound: Bound): Role<T> {
  return (yield { kind: 'expect', message, bound }) as T;
}

/**
 * Runs two roles side by side: one may send, and the other may receive. Without this, two parties that
 * both send more than their credit before reading would wait for each other.
 */
export async function* both<A, B>(first: Role<A>, second: Role<B>): Role<[A, B]> {
  return (yield { kind: 'both', roles: [first, second] }) as [A, B];
}

function perform(stream: Conversation, step: Step): Promise<unknown> {
  switch (step.kind) {
    case 'send':
      return stream.send(step.message, step.value);
    case 'expect':
      return stream.receive(step.message, step.bound);
    case 'both':
      return Promise.all(step.roles.map((role) => advance(stream, role)));
  }
}

async function advance<Result>(stream: Conversation, role: Role<Result>): Promise<Result> {
  let state = await role.next();
  while (!state.done) {
    let outcome: unknown;
    try {
      outcome = await perform(stream, state.value);
    } catch (error) {
      // Runs the role's `finally` blocks. It cannot catch the error and go on.
      await role.return(undefined as Result);
      throw error;
    }
    state = await role.next(outcome);
  }
  return state.value;
}

/**
 * Runs a role on a stream, which stays open for another role or for `end`. On any failure, the peer's
 * and the run's abort included, it rejects at once and fails the stream.
 */
export async function drive<Result>(stream: Conversation, role: Role<Result>, run?: Run): Promise<Result> {
  try {
    return await abortable(abortable(advance(stream, role), stream.failure), run?.signal);
  } catch (error) {
    await stream.fail(error);
    throw error;
  }
}
