// A page that checks one password's hash as soon as it loads, and tells the benchmark how long that took.
import { connect } from 'veilset';

const { set, hash, report } = Object.fromEntries(new URLSearchParams(location.search));
const ask = async () =>
  (await (await connect(set, { methods: ['pir'] })).intersect([hash])).matches[0]?.label;
ask()
  .catch(String)
  .then((label) => location.assign(`${report}?${new URLSearchParams({ label, ms: performance.now() })}`));
