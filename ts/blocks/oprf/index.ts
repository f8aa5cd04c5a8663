export * from './fixed-base.ts';
export { type Items, OUTPUT_BYTES } from './items.ts';
export * from './proof.ts';
export * from './protocol.ts';
