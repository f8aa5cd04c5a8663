// The worker's entry. ts/build/pages.ts says why it stands apart.
import { expose } from 'comlink';
import { engine } from './jobs.ts';

expose(engine);
