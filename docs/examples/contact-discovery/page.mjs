// Which of a visitor's contacts are users. A contact is { name, email, phone }, with one key or a list in each field.
import { connect } from 'veilset';

export async function findFriends(token, contacts) {
  const client = await connect('/contacts/', {
    normalize: { email: 'email', phone: 'phone' },
    token,
    // Only contacts that are new since the last sync count against the quota.
    remember: true,
  });
  try {
    const { matches } = await client.intersect(contacts, { country: 'GB' });
    return matches.map(({ item, label }) => ({ name: item.name, userId: Number(label) }));
  } finally {
    await client.close();
  }
}
