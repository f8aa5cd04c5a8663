export { splitPlanes } from '../bits.ts';
export { allOf, anyOf, type Gates, gatesOfReceiver, gatesOfSender } from './gates.ts';
export { runningOr } from './running-or.ts';
