// Checks each site that a tab opens against your list, without telling you which it is.
import { connect } from 'veilset';

let connecting;

async function reasonToBlock(url) {
  connecting ??= connect('ws://127.0.0.1:8080');
  const client = await connecting.catch((error) => {
    connecting = undefined;
    throw error;
  });
  const parts = new URL(url).hostname.split('.');
  const hostAndParents = parts.map((_, i) => parts.slice(i).join('.'));
  // Padding hides how many parts the host has.
  const { matches } = await client.intersect(hostAndParents, { padTo: 8 });
  return matches[0]?.label;
}

chrome.webNavigation.onBeforeNavigate.addListener(
  async ({ tabId, url }) => {
    const reason = await reasonToBlock(url);
    if (reason) await chrome.tabs.update(tabId, { url: `/blocked.html?${new URLSearchParams({ reason })}` });
  },
  { url: [{ schemes: ['http', 'https'] }] },
);
