// Hands an authorization server's answer to the tab that waits for it. A channel is used because
// the server's Cross-Origin-Opener-Policy may have cut this window off from its opener.

const query = location.search.slice(1);
if (query) {
  history.replaceState(null, "", location.pathname);
  const channel = new BroadcastChannel("loupe.sign-in");
  channel.onmessage = (/** @type {MessageEvent<unknown>} */ { data }) => {
    if (data === `received ${query}`) close();
  };
  channel.postMessage(query);
}
