'use client';
import { useState } from 'react';
import { connect } from 'veilset';

/** How often a password was seen in breaches. The server learns neither the password nor the answer. */
async function timesSeen(password) {
  const hash = await crypto.subtle.digest('SHA-1', new TextEncoder().encode(password));
  const hex = Array.from(new Uint8Array(hash), (byte) => byte.toString(16).padStart(2, '0')).join('');
  const client = await connect('/api/passwords');
  const { matches } = await client.intersect([hex]).finally(() => client.close());
  return Number(matches[0]?.label ?? 0);
}

export default function Page() {
  const [verdict, setVerdict] = useState('');

  async function check(event) {
    event.preventDefault();
    setVerdict('Checking…');
    try {
      const times = await timesSeen(event.target.querySelector('input').value);
      setVerdict(times > 0 ? `Seen ${times} times. Choose another.` : 'Not in any known breach.');
    } catch (error) {
      setVerdict(error.message);
    }
  }

  // The field has no name, so that the browser never submits it, even before this script has loaded.
  return (
    <form onSubmit={check}>
      <label>
        Password <input type="password" />
      </label>
      <button type="submit">Check</button>
      <p role="status">{verdict}</p>
    </form>
  );
}
