// Hands two slash commands to clawtriage, which decides everything, and returns its reply.
import { execFile } from "node:child_process";
import pinned from "./pinned.js";

const commands = {
  automode: "Start, follow and steer a clawtriage task",
  triage: "See, retry or dismiss failed updates",
};

function forward(command, ctx) {
  // Named one by one: the context also holds the whole config, with its secrets.
  const { args, channel, senderId, to, agentId, senderIsOwner } = ctx;
  const message = { version: 1, command, args, channel, senderId, to, agentId, senderIsOwner };
  const options = { env: { ...process.env, ...pinned.env }, timeout: 90_000, windowsHide: true };
  return new Promise((resolve) => {
    const child = execFile(pinned.binary, ["slash", ...pinned.flags], options, (error, reply) => {
      const fault = error && `clawtriage gave no answer (${error.code ?? error.signal}). If it has moved, run: clawtriage setup plugin`;
      resolve({ text: fault || reply });
    });
    child.stdin.on("error", () => {}); // the callback reports an early exit
    child.stdin.end(JSON.stringify(message));
  });
}

export default {
  id: "clawtriage",
  register(api) {
    for (const [name, description] of Object.entries(commands)) {
      api.registerCommand({
        name,
        description,
        acceptsArgs: true,
        // requireAuth alone admits every allow-listed sender.
        requireAuth: true,
        requiredScopes: ["operator.admin"],
        handler: (ctx) => forward(name, ctx),
      });
    }
  },
};
