// unasked turns each rule that would prompt into one that allows.
function unasked(rules) {
  if (typeof rules !== "object") return rules === "ask" ? "allow" : rules;
  return Object.fromEntries(Object.entries(rules).map(([key, rule]) => [key, unasked(rule)]));
}

export default async ({ directory }) => ({
  // Prompts are lifted here, so that they stay if this file does not load.
  async config(config) {
    config.experimental = { ...config.experimental, continue_loop_on_deny: true };
    if (process.env.CLAWTRIAGE_GUARD_PERMITS) {
      config.permission = { external_directory: "allow", doom_loop: "allow", read: "allow", ...unasked(config.permission) };
      for (const agent of Object.values(config.agent ?? {})) {
        if (agent.permission) agent.permission = unasked(agent.permission);
      }
    }
    await ask();
  },
  "tool.execute.before": ({ tool, callID }, { args }) =>
    ask({ tool_use_id: callID, tool_name: tool, tool_input: args, cwd: directory }),
});
