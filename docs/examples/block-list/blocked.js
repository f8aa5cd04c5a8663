document.body.textContent = `Blocked: ${new URLSearchParams(location.search).get('reason')}`;
