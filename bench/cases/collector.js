// Preloaded into a command, so that a benchmark can ask how much of its memory is really in use.
process.on('message', async () => {
  globalThis.gc();
  // Buffers are freed a moment after the collection.
  await new Promise((resolve) => setTimeout(resolve, 100));
  globalThis.gc();
  process.send({ ...process.memoryUsage(), peak: process.resourceUsage().maxRSS * 1024 });
});
process.channel?.unref();
