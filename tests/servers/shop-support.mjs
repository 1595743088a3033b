// Deploying tests/servers/shop.mjs behind a network that can be cut.
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { defer, fixture, node, startServer, tempDir } from "../support/index.mjs";

/** A TCP relay on loopback. `upstream` gives the port behind it, and `rewrite` edits what goes there. */
export async function startRelay(t, upstream, rewrite = (bytes) => bytes) {
  const sockets = new Set();
  const relay = createServer((near) => {
    const far = connect(upstream(), "127.0.0.1");
    near.on("data", (bytes) => far.write(rewrite(bytes)));
    far.pipe(near);
    for (const [one, other] of [[near, far], [far, near]]) {
      sockets.add(one);
      one.on("error", () => other.destroy()).on("close", () => sockets.delete(one) && other.end());
    }
  });
  const listen = (port) => once(relay.listen(port, "127.0.0.1"), "listening");
  await listen(0);
  const { port } = relay.address();
  const reset = () => {
    for (const socket of sockets) socket.connecting ? socket.destroy() : socket.resetAndDestroy();
  };
  const cut = () => {
    relay.close();
    reset();
  };
  defer(t, cut);
  return { port, cut, reset, restore: () => listen(port) };
}

export async function startShop(t, kind, ...flags) {
  const record = join(tempDir(t), "calls");
  writeFileSync(record, "");
  const start = (release, flags, kind) =>
    startServer(t, [node, fixture("servers/shop.mjs"), "--kind", kind, "--port", "0", "--release", release, "--record", record, ...flags]);
  let server = await start("1", flags, kind);
  const network = await startRelay(t, () => new URL(server.url).port);
  return {
    ...network,
    url: `http://127.0.0.1:${network.port}/mcp`,
    calls: () => readFileSync(record, "utf8").split("\n").slice(0, -1),
    async kill() {
      await server.stop("SIGKILL");
      network.cut();
    },
    async start(release) {
      server = await start(release, [], kind);
      await network.restore();
    },
    /** With no moment in which nothing listens. */
    async redeploy(release, next = kind) {
      const old = server;
      server = await start(release, [], next);
      await old.stop("SIGKILL");
    },
    /** Stops it from answering, until the function that this gives is called. */
    freeze() {
      process.kill(server.pid, "SIGSTOP");
      return () => process.kill(server.pid, "SIGCONT");
    },
  };
}
