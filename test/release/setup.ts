import { firstReleaseFolder } from './first-release.ts';

export default () => void firstReleaseFolder();
