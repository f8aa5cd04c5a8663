import { largeSuite } from '../cases/intersection-large.ts';
import type { Suite } from '../harness/suite.ts';

export const suite: Suite = largeSuite('kkrt');
