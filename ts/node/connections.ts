export interface Connection {
  readonly network: string;
  evict(): void;
}

/**
 * A fixed number of connections, shared fairly. When all are taken, a newcomer displaces the oldest that has yet to
 * show a valid token, or else one of the network that holds the most. So no caller can lock the others out.
 */
export class Connections {
  readonly #limit: number;
  readonly #byNetwork = new Map<string, Set<Connection>>();
  readonly #unauthorized = new Set<Connection>();
  #count = 0;

  constructor(limit: number) {
    this.#limit = limit;
  }

  hasRoomFor(network: string): boolean {
    return this.#count < this.#limit || this.#displacedBy(network) !== undefined;
  }

  add(connection: Connection, needsToken = false): void {
    const { network } = connection;
    const displaced = this.#count < this.#limit ? undefined : this.#displacedBy(network);
    if (displaced) {
      this.remove(displaced);
      displaced.evict();
    }
    this.#byNetwork.set(network, (this.#byNetwork.get(network) ?? new Set()).add(connection));
    if (needsToken) this.#unauthorized.add(connection);
    this.#count++;
  }

  markAuthorized(connection: Connection): void {
    this.#unauthorized.delete(connection);
  }

  remove(connection: Connection): void {
    const ofNetwork = this.#byNetwork.get(connection.network);
    if (!ofNetwork?.delete(connection)) return;
    this.#unauthorized.delete(connection);
    this.#count--;
    if (ofNetwork.size === 0) this.#byNetwork.delete(connection.network);
  }

  /** The oldest of the fullest network gives way only if that holds more than the newcomer's then would. */
  #displacedBy(network: string): Connection | undefined {
    let [oldest]: Iterable<Connection | undefined> = this.#unauthorized;
    if (oldest) return oldest;
    let most = (this.#byNetwork.get(network)?.size ?? 0) + 1;
    for (const connections of this.#byNetwork.values()) {
      if (connections.size <= most) continue;
      most = connections.size;
      [oldest] = connections;
    }
    return oldest;
  }
}
