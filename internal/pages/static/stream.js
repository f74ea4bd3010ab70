// Hears of changes from the server, as server-sent events.

// The browser connects again by itself after a break, but not after an answer that is no stream.
const retryMilliseconds = 3000;

/**
 * Listens to a stream for as long as the page is in sight. A browser has only six connections to a server, and tabs in
 * the background must not use them up. Each time that it connects, a stream starts with all that its page needs.
 * @param {string} path
 * @param {Record<string, (data: any) => void>} handlers By the name of the event.
 * @param {(isConnected: boolean) => void} [onConnection]
 * @returns {() => void} Stops listening for good.
 */
export function listen(path, handlers, onConnection) {
  /** @type {EventSource | undefined} */
  let source;
  let retryTimer = 0;
  const listening = new AbortController();

  const disconnect = () => {
    clearTimeout(retryTimer);
    source?.close();
  };
  const connect = () => {
    disconnect();
    if (document.hidden) return;
    const opened = new EventSource(path);
    source = opened;
    for (const [name, handle] of Object.entries(handlers)) {
      opened.addEventListener(name, (event) => handle(JSON.parse(event.data)));
    }
    opened.addEventListener("open", () => onConnection?.(true));
    opened.addEventListener("error", () => {
      onConnection?.(false);
      if (opened.readyState === EventSource.CLOSED) retryTimer = window.setTimeout(connect, retryMilliseconds);
    });
  };

  document.addEventListener("visibilitychange", connect, { signal: listening.signal });
  connect();
  return () => {
    listening.abort();
    disconnect();
  };
}
