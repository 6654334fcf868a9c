export default async function (pi) {
  pi.on("tool_call", (event, { cwd }) =>
    ask({ tool_use_id: event.toolCallId, tool_name: event.toolName, tool_input: event.input, cwd }).catch((veto) => ({
      block: true,
      reason: veto.message,
    })),
  );
  await ask();
}
