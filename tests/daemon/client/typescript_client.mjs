// Takes one task through the loop with the TypeScript SDK's client. Before each call that the test wants to
// disturb, it prints a line and waits for one.
import { writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [command, ...args] = process.argv.slice(2);
const fromTest = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
const client = new Client({ name: "typescript", version: "1" });
const mishaps = [];
client.onerror = (error) => mishaps.push(String(error));
client.onclose = () => mishaps.push("closed");
await client.connect(new StdioClientTransport({ command, args, env: { VERDICTD_HOME: process.env.VERDICTD_HOME } }));

async function call(name, input) {
  const result = await client.callTool({ name, arguments: input });
  if (result.isError) throw new Error(result.content[0].text);
  return JSON.parse(result.content[0].text);
}

const { tools } = await client.listTools();
const { task_id } = await call("claim_task", {});
writeFileSync("app.txt", "two\n");
console.log("taken");
await fromTest.next();
await call("submit_report", { task_id, report: "It says two." });
const { status } = await call("wait_for_task", { task_id });
console.log(JSON.stringify({ status, mishaps, tools: tools.map((tool) => tool.name) }));
await client.close();
