export { allOf, anyOf, type Gates, gatesOfReceiver, gatesOfSender } from './gates.ts';
export { splitPlanes } from './planes.ts';
export { runningOr } from './running-or.ts';
