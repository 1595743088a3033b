// What the end-to-end tests share. A helper that takes the test context `t` cleans up after it.
export * from "./basics.mjs";
export * from "./browser.mjs";
export * from "./main-job.mjs";
export * from "./nginx.mjs";
export * from "./page.mjs";
export * from "./processes.mjs";
export * from "./programs.mjs";
export * from "./servers.mjs";
export * from "./socket.mjs";
