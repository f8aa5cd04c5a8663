#!/usr/bin/env node
import { createWriteStream, fstatSync } from 'node:fs';
import { ignore } from '../runtime/index.ts';
import { runCommand } from './program.ts';

/** How long a failed command's sockets and reads may take to close. */
const LINGER_MS = 1000;

const stopping = new AbortController();
let stoppedBy: NodeJS.Signals | undefined;

/** Dies of the signal itself, which tells a shell to stop its loop or script too. */
function dieOf(signal: NodeJS.Signals): void {
  process.removeAllListeners(signal);
  process.kill(process.pid, signal);
}

for (const signal of ['SIGINT', 'SIGTERM'] as const) {
  process.on(signal, () => {
    if (stoppedBy) return dieOf(signal);
    stoppedBy = signal;
    stopping.abort();
  });
}
// Node's own stream to a file drops the rest of a write that a full disk cuts short, and reports nothing.
const stdout = fstatSync(1).isFile() ? createWriteStream('', { fd: 1, autoClose: false }) : process.stdout;
// A write to a closed pipe fails in its own callback, and a server must outlive the reader of its log.
stdout.on('error', ignore);
process.stderr.on('error', ignore);
// On Node 20 the AWS SDK would print a notice ahead of a server's URL.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';

runCommand(process.argv.slice(2), {
  stdin: () => process.stdin,
  stdout,
  stderr: process.stderr,
  env: process.env,
  signal: stopping.signal,
}).then((status) => {
  process.exitCode = status;
  if (status === 0) return;
  if (stoppedBy) dieOf(stoppedBy);
  setTimeout(() => process.exit(), LINGER_MS).unref();
});
