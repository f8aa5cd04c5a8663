export { prtyOprfReceiver, prtyOprfSender } from './oprf.ts';
export { type PrtySetting, prtyOprfCost, prtyShape } from './shape.ts';
