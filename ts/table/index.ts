export { formatDecimal } from './decimal.ts';
export { openTable } from './open.ts';
export type { RowSkip } from './picker.ts';
export type { MatchColumns, TableRecord } from './records.ts';
export { type RecordSelectOptions, type Selection, type SelectOptions, selectKeys } from './selection.ts';
export type { Column, Row, Table, TableFormat, TableOptions, TableSource } from './types.ts';
export { csvLine, inertCell } from './write.ts';
