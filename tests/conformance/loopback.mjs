// Preloaded into the suite, whose servers would listen on every interface. It reads their ports
// right after listen(), which with a host name given would not have bound them yet.
import assert from "node:assert/strict";
import { Server } from "node:net";

const bind = Server.prototype._listen2;
assert.equal(typeof bind, "function", "this Node.js binds its servers in some other way");
Server.prototype._listen2 = function (_address, port, _family, ...rest) {
  return bind.call(this, "127.0.0.1", port, 4, ...rest);
};
