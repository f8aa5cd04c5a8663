import { handler } from 'veilset/http';
import { loadSender } from 'veilset/node';

let loading;

export const GET = handler(() => (loading ??= loadSender('breached.set')), {
  // A check counts as 64 items, so each address gets 100 an hour. Trust this header only if your proxy sets it.
  address: (request) => request.headers.get('x-forwarded-for')?.split(',').at(-1),
  quota: { items: 6400, seconds: 3600 },
});
export const POST = GET;
