import { fromUtf8, type Item, isBytes } from '../../runtime/index.ts';
import { MAX_ITEM_BYTES, MAX_KEY_PARTS, PARTS_MARK, writeText } from './encoding.ts';
import type { JoinedKeys } from './key-list.ts';
import type { Rules } from './normalizers.ts';
import type { Refusal, Rule } from './rules.ts';
import { PLAIN_WORD } from './text.ts';

const MAX_BYTES_PER_UNIT = 3;
const PART_HEADER_BYTES = 2;

const NOT_TEXT: Refusal = { reason: 'not UTF-8 text' };
const TOO_LONG: Refusal = {
  reason: 'is longer than 65,535 bytes. Shorten it, or hash it first on both sides',
  fatal: true,
};
const LONE_SURROGATE: Refusal = {
  reason: 'holds a lone surrogate, which has no UTF-8 form. Pass well-formed text, or bytes',
  fatal: true,
};
const BAD_PART_COUNT: Refusal = {
  reason: 'is a list that is empty or too long. A compound key has 1 to 255 parts',
  fatal: true,
};

export function describeType(value: unknown): string {
  if (value === null || value === undefined) return String(value);
  if (Array.isArray(value)) return 'a list';
  if (isBytes(value)) return 'a Uint8Array';
  return typeof value === 'object' ? 'an object' : `a ${typeof value}`;
}

function wrongType(verb: string, value: unknown): Refusal {
  return {
    reason: `${verb} ${describeType(value)}. A key is a string, a Uint8Array, or a list of those`,
    fatal: true,
  };
}

/** Validates, normalizes and encodes keys, back to back, allocating nothing for a plain key. */
export class KeyWriter {
  private buffer = new Uint8Array(4096);
  private readonly rules: Rules;
  length = 0;

  constructor(rules: Rules) {
    this.rules = rules;
  }

  get mayBeSlow(): boolean {
    return this.rules.some((rule) => rule && !rule.keepsWords);
  }

  /** Appends a key, or leaves everything as it was and says why not. */
  write(key: unknown): Refusal | undefined {
    const start = this.length;
    const refusal = Array.isArray(key) ? this.writeList(key) : this.writeSingle(key);
    if (refusal) this.length = start;
    return refusal;
  }

  /** Appends a record's key, as a compound key whose first part is the name of its kind. */
  writeOfKind(kind: string, parts: readonly Item[], rules: Rules): Refusal | undefined {
    const start = this.length;
    const refusal = this.writeParts([kind, ...parts], [undefined, ...rules]);
    if (refusal) this.length = start;
    return refusal;
  }

  /** Appends ASCII keys in one copy, up to the first that the rule does not leave as it is. Says how many. */
  writeVerbatim(keys: JoinedKeys): number {
    if (keys.parts > 1 || this.rules.length > 1) return 0;
    const { offsets, length: count } = keys;
    const text = keys.text.slice(offsets[0], offsets[count]);
    this.reserve(text.length);
    const room = this.buffer.subarray(this.length, this.length + text.length);
    if (new TextEncoder().encodeInto(text, room).read < text.length) return 0;
    const [rule] = this.rules;
    const areWords = rule?.keepsWords && PLAIN_WORD.test(text);
    let taken = 0;
    for (; taken < count && offsets[taken + 1] - offsets[taken] <= MAX_ITEM_BYTES; taken++) {
      if (!rule || (areWords && offsets[taken + 1] > offsets[taken])) continue;
      const key = keys.string(taken);
      if (rule(key) !== key) break;
    }
    this.length += offsets[taken] - offsets[0];
    return taken;
  }

  /** Hands over a copy of what was written, and starts again. */
  take(): Uint8Array {
    const bytes = this.buffer.slice(0, this.length);
    this.length = 0;
    return bytes;
  }

  wipe(): void {
    this.buffer.fill(0);
  }

  private writeSingle(item: unknown): Refusal | undefined {
    if (typeof item !== 'string' && !isBytes(item)) return wrongType('is', item);
    if (this.rules.length > 1) return this.wrongPartCount(1);
    if (typeof item !== 'string' && item[0] === PARTS_MARK) return this.writeParts([item]);
    return this.writeItem(item, this.rules[0]);
  }

  private writeList(parts: readonly unknown[]): Refusal | undefined {
    if (parts.length === 0 || parts.length > MAX_KEY_PARTS) return BAD_PART_COUNT;
    for (const part of parts) {
      if (typeof part !== 'string' && !isBytes(part)) return wrongType('has a part that is', part);
    }
    if (parts.length === 1) return this.writeSingle(parts[0]);
    if (this.rules.length > 1 && this.rules.length !== parts.length) {
      return this.wrongPartCount(parts.length);
    }
    return this.writeParts(parts as readonly Item[]);
  }

  private writeParts(parts: readonly Item[], rules = this.rules): Refusal | undefined {
    this.reserve(2);
    this.buffer[this.length++] = PARTS_MARK;
    this.buffer[this.length++] = parts.length;
    let skip: Refusal | undefined;
    for (let i = 0; i < parts.length; i++) {
      this.reserve(PART_HEADER_BYTES);
      const header = this.length;
      this.length += PART_HEADER_BYTES;
      const refusal = this.writeItem(parts[i] as Item, rules[rules.length > 1 ? i : 0]);
      if (refusal?.fatal) return refusal;
      skip ??= refusal;
      const size = this.length - header - PART_HEADER_BYTES;
      this.buffer[header] = size >> 8;
      this.buffer[header + 1] = size;
    }
    return skip;
  }

  private writeItem(item: Item, rule: Rule | undefined): Refusal | undefined {
    if (item.length > MAX_ITEM_BYTES) return TOO_LONG;
    if (!rule) return this.append(item);
    const text = typeof item === 'string' ? item : fromUtf8(item);
    if (text === undefined) return NOT_TEXT;
    const normal = rule(text);
    if (typeof normal === 'string') return this.append(normal);
    // Malformed input is an error even where the rule would only skip it.
    return this.append(text) ?? normal;
  }

  private append(item: Item): Refusal | undefined {
    const start = this.length;
    let end = start + item.length;
    if (typeof item === 'string') {
      this.reserve(item.length * MAX_BYTES_PER_UNIT);
      end = writeText(item, this.buffer, start);
      if (end < 0) return LONE_SURROGATE;
    } else {
      this.reserve(item.length);
      this.buffer.set(item, start);
    }
    this.length = end;
    return end - start > MAX_ITEM_BYTES ? TOO_LONG : undefined;
  }

  private reserve(bytes: number): void {
    if (this.length + bytes <= this.buffer.length) return;
    const larger = new Uint8Array(2 * (this.length + bytes));
    larger.set(this.buffer);
    this.wipe();
    this.buffer = larger;
  }

  private wrongPartCount(parts: number): Refusal {
    return {
      reason: `has ${parts} ${parts === 1 ? 'part' : 'parts'}, but the normalizers are for keys of ${this.rules.length}. Give every key as a list of ${this.rules.length} items`,
      fatal: true,
    };
  }
}
