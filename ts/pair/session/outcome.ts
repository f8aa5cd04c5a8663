/**
 * A result that is worked out when it is called for. A role returns one, and it runs after the exchange:
 * there the peer cannot time the work, and hears nothing of its errors.
 */
export type Outcome<T> = () => Promise<T>;

/** The outcome of a role that has its result already. */
export const known =
  <T>(result: T): Outcome<T> =>
  async () =>
    result;
