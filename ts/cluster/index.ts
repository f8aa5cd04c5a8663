export { openSender } from './open-sender.ts';
export { redisQuotaStore } from './quota.ts';
