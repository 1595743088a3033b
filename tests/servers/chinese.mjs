// An official-SDK server that is written in Chinese throughout, with some long names and texts.
import { McpServer, ResourceTemplate } from "@modelcontextprotocol/server";
import { z } from "zod";
import { serveFactory } from "./serve-factory.mjs";

const NOTICE = "# 出行提示\n\n明日**有大雾**，请提前出门。\n\n| 线路 | 状态 |\n|---|---|\n| 二号线 | 正常 |";

function railway() {
  const server = new McpServer(
    { name: "华东城际铁路票务与出行信息服务", version: "2.0.1", description: "查询车次、余票与票价。" },
    { instructions: "先用 query_trains 查询车次，再为乘客订票。退票前务必请乘客确认。" },
  );
  const text = (words) => ({ content: [{ type: "text", text: words }] });
  server.registerTool(
    "query_trains",
    {
      title: "查询车次",
      description: "按出发站、到达站和日期查询所有车次，返回发车时间、历时、票价以及各席别的余票数量。",
      inputSchema: z.object({
        出发站: z.string().default("上海虹桥").describe("车站的全称，例如“上海虹桥”"),
        到达站: z.string().default("杭州东").describe("车站的全称"),
        席别: z.enum(["二等座", "一等座", "商务座"]).optional().describe("不填则查询全部席别"),
        只看有票: z.boolean().optional().describe("不显示已售完的车次"),
      }),
      annotations: { readOnlyHint: true },
    },
    ({ 出发站, 到达站 }) => {
      console.error(`正在查询：${出发站} → ${到达站}`);
      const found = { 车次: [{ 编号: "G7501", 出发站, 到达站, 票价: 73, 余票: "充足" }] };
      return { ...text(JSON.stringify(found)), structuredContent: found };
    },
  );
  server.registerTool(
    "办理退票并将票款退回原支付账户",
    { description: "退票后无法撤销。", annotations: { destructiveHint: true } },
    () => text("已退票。"),
  );
  const page = (uri) => ({ contents: [{ uri: uri.href, mimeType: "text/markdown", text: NOTICE }] });
  const about = { description: "今日的运行情况。", mimeType: "text/markdown" };
  server.registerResource("出行提示", "rail://notice", about, page);
  const stations = new ResourceTemplate("rail://stations/{name}", { list: undefined });
  server.registerResource("车站信息", stations, about, page);
  server.registerPrompt(
    "行程规划",
    {
      description: "为乘客规划一日往返的行程。",
      argsSchema: z.object({ 目的地: z.string().optional().describe("想去的城市") }),
    },
    ({ 目的地 = "苏州" }) => ({
      messages: [{ role: "user", content: { type: "text", text: `请规划${目的地}一日游。` } }],
    }),
  );
  return server;
}

await serveFactory(railway);
