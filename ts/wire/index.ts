export { channelPair } from './channel-pair.ts';
export { both, drive, expect, type Role, send } from './driver.ts';
export { decodeFrame, encodeFrame, MAX_FRAME_BYTES, protocolError } from './frames.ts';
export { Link, reportOf, singleUseChannels } from './link.ts';
export { Mailbox } from './mailbox.ts';
export { type Field, field, type Message, message, type ValueOf } from './schema.ts';
export { type Bound, type Conversation, checkHeader, INITIAL_CREDIT, type Stream } from './stream.ts';
export { negotiateVersion, type VersionRange, versionRange } from './version.ts';
