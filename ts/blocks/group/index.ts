export { ELEMENT_BYTES, pointRange, pointsFor } from './batches.ts';
export * from './elements.ts';
export * from './scalars.ts';
export * from './sum.ts';
