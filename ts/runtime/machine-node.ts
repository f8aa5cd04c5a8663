// How much of its machine a Node process may use. Node's own figures miss what containers and ulimit allow.

/** What a worker's heap, stack and code reserve of the address space: about 107 MB. */
export const WORKER_ADDRESS_BYTES = 2 ** 27;
/** What V8 reserves for each WebAssembly memory, to catch a stray access without a check. */
const WASM_ADDRESS_BYTES = 10 * 2 ** 30;

/** Empty where there is no such file, as on anything but Linux. */
function read(path: string): string {
  try {
    return process.getBuiltinModule('node:fs').readFileSync(path, 'latin1');
  } catch {
    return '';
  }
}

/** The number after a label at the start of a line, or NaN. */
function field(text: string, label: string): number {
  return Number(new RegExp(`^${label}\\s+(\\d+)`, 'm').exec(text)?.[1]);
}

/** The folders of this process's control group and of those above it, in both versions' layouts. */
function controlGroups(controller: string): string[] {
  return [...read('/proc/self/cgroup').matchAll(/^\d+:(.*?):(.*?)\/?$/gm)].flatMap(([, names, path]) => {
    if (names !== '' && !names.split(',').includes(controller)) return [];
    const root = names === '' ? '/sys/fs/cgroup' : `/sys/fs/cgroup/${controller}`;
    return path.split('/').map((_, depth, parts) => root + parts.slice(0, depth + 1).join('/'));
  });
}

/** The cores, or fewer where a control group limits the CPU time. */
export function usableCores(): number {
  const limits = controlGroups('cpu').map((group) => {
    const text =
      read(`${group}/cpu.max`) ||
      `${read(`${group}/cpu.cfs_quota_us`)} ${read(`${group}/cpu.cfs_period_us`)}`;
    const [quota, period] = text.split(/\s+/).map(Number);
    return Math.ceil(quota / period);
  });
  return Math.min(
    process.getBuiltinModule('node:os').availableParallelism(),
    ...limits.filter((limit) => limit > 0),
  );
}

/** Counts the cache of files as free, since the system gives it up on demand. */
export function freeMemory(): number {
  const os = process.getBuiltinModule('node:os');
  // macOS keeps nearly all its memory filled, and tells Node only of the untouched rest.
  if (process.platform === 'darwin') return os.totalmem() - process.memoryUsage.rss();
  const rooms = controlGroups('memory').map((group) => {
    const number = (name: string, older: string): number =>
      Number.parseInt(read(`${group}/memory.${name}`) || read(`${group}/memory.${older}`), 10);
    const stat = read(`${group}/memory.stat`);
    const pages = (name: string): number => field(stat, `total_${name}`) || field(stat, name) || 0;
    const used = number('current', 'usage_in_bytes') - pages('active_file') - pages('inactive_file');
    return number('max', 'limit_in_bytes') - used;
  });
  return Math.max(0, Math.min(os.freemem(), ...rooms.filter(Number.isFinite)));
}

/** What is left under `ulimit -v`. */
export function freeAddressSpace(): number {
  const limit = field(read('/proc/self/limits'), 'Max address space');
  return limit ? limit - 1024 * field(read('/proc/self/status'), 'VmSize:') : Number.POSITIVE_INFINITY;
}

/** V8 ends the process if a worker finds no address space, so workers get half of what the kernels' memory leaves. */
export function workersThatFit(): number {
  return Math.max(0, Math.floor((freeAddressSpace() - WASM_ADDRESS_BYTES) / WORKER_ADDRESS_BYTES / 2) - 1);
}
