import { receiveRecords, sendRecords } from '../cases/join.ts';
import { format } from '../harness/measure.ts';
import { acrossProcesses } from '../harness/processes.ts';
import type { Suite } from '../harness/suite.ts';

export const suite: Suite = {
  title: 'A join of 2^20 × 2^20 records by `prty`',
  method:
    "Two new processes share the machine, over an invitation's encrypted WebSocket on loopback. A record has three keys, and a quarter of the receiver's match by each kind. The time is the receiver's, from connection to result, and its memory includes the records and matches.",

  async run({ quick, report }) {
    const cases = new URL('../cases/join.ts', import.meta.url).href;
    const [sender, receiver] = await acrossProcesses(
      cases,
      sendRecords,
      receiveRecords,
      quick ? 2 ** 12 : 2 ** 20,
    );
    const { ms, bytesSent, bytesReceived } = receiver.result;
    const memory = `sender ${format.bytes(sender.peakRssBytes)}, receiver ${format.bytes(receiver.peakRssBytes)}`;
    report({
      name: 'Three kinds of key, with labels of 32 bytes',
      measured: `${format.bytes(bytesSent + bytesReceived)} in ${format.time(ms)}; ${memory}`,
      target: 'at most 280 MB',
      met: bytesSent + bytesReceived <= 280e6,
    });
  },
};
