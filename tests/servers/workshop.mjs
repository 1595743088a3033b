// A server made with the official TypeScript SDK that uses everything interactive, in either era.
import { setTimeout as sleep } from "node:timers/promises";
import {
  McpServer,
  ResourceTemplate,
  completable,
  inputRequired,
} from "@modelcontextprotocol/server";
import { InMemoryTaskStore, TasksExtension } from "@modelcontextprotocol/server/ext/tasks";
import { z } from "zod";
import { serveFactory } from "./serve-factory.mjs";

const say = (text) => ({ content: [{ type: "text", text }] });
const starting = (words) => (typed) => words.filter((word) => word.startsWith(typed ?? ""));
const WOODS = { chair: ["ash", "alder"], table: ["oak", "olive"] };
const finish = inputRequired.elicit({
  message: "Which finish?",
  requestedSchema: {
    type: "object",
    properties: {
      finish: { type: "string" },
      coats: { type: "integer", default: 2 },
    },
    required: ["finish"],
  },
});

function addQuestions(server) {
  // The SDK turns these into requests of its own for a client of the handshake era.
  const asking = (name, inputSchema, requests) =>
    server.registerTool(name, { inputSchema }, (input, { mcpReq }) =>
      mcpReq.inputResponses
        ? say(`answered ${JSON.stringify(mcpReq.inputResponses)}`)
        : inputRequired({ inputRequests: requests(input) }),
    );
  const none = z.object({});
  const sample = inputRequired.createMessage({
    systemPrompt: "You name furniture.",
    messages: [{ role: "user", content: { type: "text", text: "Name this stool." } }],
    maxTokens: 20,
  });
  asking("ask_finish", none, () => ({ finish }));
  asking("ask_model", none, () => ({ sample }));
  asking("ask_roots", none, () => ({ roots: inputRequired.listRoots() }));
  asking("ask_both", none, () => ({ finish, sample }));
  asking("ask_visit", z.object({ url: z.string() }), ({ url }) => ({
    visit: inputRequired.elicitUrl({ message: "Pay the deposit.", url }),
  }));
}

function addLiveFeatures(server, era) {
  let [stools, cancellations] = [0, 0];
  server.registerTool("dry_glue", {}, async ({ mcpReq }) => {
    const params = { progress: 1, total: 4, message: "Still tacky" };
    params.progressToken = mcpReq._meta.progressToken;
    await mcpReq.notify({ method: "notifications/progress", params });
    await new Promise((resolve) => mcpReq.signal.addEventListener("abort", resolve));
    cancellations += 1;
    return say("too late");
  });
  server.registerTool("count_cancellations", {}, () => say(`${cancellations} cancelled`));

  const uri = "workshop://stools";
  const subscribed = new Set();
  if (era === "legacy") {
    const handle = (method, change) =>
      server.server.setRequestHandler(method, ({ params }) => {
        change(params.uri);
        return {};
      });
    handle("resources/subscribe", (it) => subscribed.add(it));
    handle("resources/unsubscribe", (it) => subscribed.delete(it));
  }
  server.registerResource("stools", uri, {}, () => ({
    contents: [{ uri, text: `${stools} stools` }],
  }));
  server.registerTool("make_stool", {}, async () => {
    stools += 1;
    if (era === "modern" || subscribed.has(uri)) await server.server.sendResourceUpdated({ uri });
    return say(`made stool ${stools}`);
  });
  server.registerTool("buy_lathe", {}, () => {
    server.registerTool("turn_leg", {}, () => say("turned"));
    return say("bought");
  });

  const complete = { piece: starting(Object.keys(WOODS)) };
  const plans = new ResourceTemplate("workshop://plans/{piece}", { list: undefined, complete });
  server.registerResource("plan", plans, {}, ({ href }, { piece }) => ({
    contents: [{ uri: href, text: `How to build a ${piece}` }],
  }));
  const argsSchema = z.object({
    piece: completable(z.string(), complete.piece),
    wood: completable(z.string(), (typed, context) =>
      starting(WOODS[context?.arguments?.piece] ?? [])(typed),
    ),
  });
  server.registerPrompt("quote", { argsSchema }, ({ piece, wood }) => ({
    messages: [{ role: "user", content: { type: "text", text: `Price a ${piece} in ${wood}.` } }],
  }));
  return () => {
    cancellations += 1;
  };
}

function addTasks(server, tasks, countCancellation) {
  const asTask = (name, work) =>
    server.registerTool(name, {}, async (context) => {
      const created = await tasks.create(context, { pollIntervalMs: 50 });
      work(tasks.store.handle(created.taskId));
      return created;
    });
  asTask("build_table", async (task) => {
    const answers = await task.requireInput({ finish });
    await task.complete(say(`a table in ${answers.finish.content.finish}`));
  });
  asTask("season_timber", (task) => {
    task.signal.addEventListener("abort", countCancellation);
    return task.status("Drying for years");
  });
  asTask("split_plank", async (task) => {
    await sleep(10);
    await task.fail({ code: -32603, message: "The plank split" });
  });
}

await serveFactory(({ era }) => {
  const tasks = new TasksExtension(new InMemoryTaskStore());
  const server = new McpServer(
    { name: "workshop", version: "1.0.0" },
    { capabilities: { resources: { subscribe: true } }, extensions: era === "modern" ? [tasks] : [] },
  );
  addQuestions(server);
  const countCancellation = addLiveFeatures(server, era);
  if (era === "modern") addTasks(server, tasks, countCancellation);
  return server;
});
