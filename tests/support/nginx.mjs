// Real nginx on loopback, and certificates made as people make them.
import { execFileSync } from "node:child_process";
import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { chmodSync, readFileSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { tempDir, until } from "./basics.mjs";
import { findProgram } from "./browser.mjs";
import { startProcess } from "./processes.mjs";

export async function freePort() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  return port;
}

/** Self-signed as by `openssl req -x509`, unless `issuer` signs it. `names` is its subjectAltName. */
export function makeCertificate(t, { names = "IP:127.0.0.1,DNS:localhost", issuer, days = 2, subject = "localhost" } = {}) {
  const dir = tempDir(t);
  const [cert, key] = [join(dir, "cert.pem"), join(dir, "key.pem")];
  const openssl = (args, input) => execFileSync("openssl", args, { input, stdio: "pipe" });
  const request = ["req", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", key];
  request.push("-subj", `/CN=${subject}`, ...(names ? ["-addext", `subjectAltName=${names}`] : []));
  const output = ["-days", String(days), "-out", cert];
  const signer = issuer ? ["-CA", issuer.cert, "-CAkey", issuer.key] : ["-key", key];
  if (issuer || days === 0) openssl(["x509", "-req", "-copy_extensions", "copy", ...signer, ...output], openssl(request));
  else openssl([...request, "-x509", ...output]);
  const parsed = new X509Certificate(readFileSync(cert));
  const pem = { cert: readFileSync(cert), key: readFileSync(key) };
  return { cert, key, pem, der: parsed.raw, fingerprint: parsed.fingerprint256, expires: parsed.validToDate };
}

/** `server` and `http` are the insides of those blocks. With a certificate it speaks TLS. Gives the origin. */
export async function startNginx(t, server, { http = "", certificate } = {}) {
  const [dir, port] = [tempDir(t), await freePort()];
  chmodSync(dir, 0o755);
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path ${kind};`);
  const tls = certificate ? `ssl; ssl_certificate ${certificate.cert}; ssl_certificate_key ${certificate.key}` : "";
  writeFileSync(
    join(dir, "nginx.conf"),
    `daemon off; pid nginx.pid; events {}
    http { access_log off; ${temporary.join(" ")} ${http} server { listen 127.0.0.1:${port} ${tls}; ${server} } }`,
  );
  const nginx = startProcess(t, [findProgram("nginx"), "-p", dir, "-c", "nginx.conf", "-e", "stderr"]);
  const listens = () => {
    const socket = connect(port, "127.0.0.1");
    return once(socket, "connect").then(() => socket.destroy(), () => false);
  };
  await until(listens, nginx.output);
  return `${certificate ? "https" : "http"}://127.0.0.1:${port}`;
}
