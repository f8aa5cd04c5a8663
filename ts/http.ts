// The entry 'veilset/http'. It needs web standards only, so it runs in Next.js, Hono, Bun, Deno and workerd.
export { type HandlerOptions, handler } from './lookup/handler.ts';
export type { ServerEvent } from './lookup/service/events.ts';
